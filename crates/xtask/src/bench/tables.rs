//! The figures as Markdown tables.

use std::fmt::Write;

pub struct Table {
    title: &'static str,
    /// The two columns. The ratio is the second over the first.
    columns: [&'static str; 2],
    unit: &'static str,
    rows: Vec<(&'static str, [f64; 2])>,
}

/// A number with three significant digits, or all those before its point.
fn figure(value: f64) -> String {
    format!("{value:.0$}", (2 - value.max(0.001).log10().floor() as i32).max(0) as usize)
}

impl Table {
    pub fn new(title: &'static str, columns: [&'static str; 2], unit: &'static str) -> Table {
        Table { title, columns, unit, rows: Vec::new() }
    }

    pub fn add(&mut self, name: &'static str, figures: [f64; 2]) {
        eprintln!("{}, {name}: {figures:.3?}", self.title);
        self.rows.push((name, figures));
    }

    /// Empty if there are no rows.
    pub fn render(&self) -> String {
        let (Table { title, columns: [first, second], unit, rows }, mut text) = (self, String::new());
        if !rows.is_empty() {
            _ = writeln!(text, "\n| {title} | {first} | {second} | {second} / {first} |\n| --- | ---: | ---: | ---: |");
            for &(name, [a, b]) in rows {
                _ = writeln!(text, "| {name} | {} {unit} | {} {unit} | {} |", figure(a), figure(b), figure(b / a));
            }
            let mean = (rows.iter().map(|(_, [a, b])| (b / a).ln()).sum::<f64>() / rows.len() as f64).exp();
            _ = writeln!(text, "| **Geometric mean** | | | **{}** |", figure(mean));
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_ends_in_the_geometric_mean_of_its_ratios() {
        let mut table = Table::new("Build", ["gallop", "go"], "s");
        assert_eq!(table.render(), "");
        table.add("a", [0.0125, 0.025]);
        table.add("b", [150.0, 1200.0]);
        let rows = "| a | 0.0125 s | 0.0250 s | 2.00 |\n| b | 150 s | 1200 s | 8.00 |\n| **Geometric mean** | | | **4.00** |\n";
        assert!(table.render().ends_with(rows), "{}", table.render());
    }
}
