//! The file of `-embedcfg`, in which a build system says what each pattern means.

use crate::File;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct EmbedConfig {
    patterns: BTreeMap<String, Option<Vec<String>>>,
    files: BTreeMap<String, String>,
    /// Relative paths start here.
    dir: PathBuf,
}

impl EmbedConfig {
    /// Reads `file`, as seen from the working directory `dir`.
    pub fn read(dir: &str, file: &str) -> Result<EmbedConfig, String> {
        let dir = Path::new(dir);
        let text = fs::read(dir.join(file)).map_err(|cause| format!("-embedcfg: open {file}: {cause}"))?;
        let invalid = |cause: serde_json::Error| format!("{file}: invalid embedcfg: {cause}");
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
        let object: BTreeMap<String, serde_json::Value> = serde_json::from_slice(text).map_err(invalid)?;
        let field = |name: &str| {
            let found = object.iter().find(|(key, value)| key.eq_ignore_ascii_case(name) && !value.is_null());
            found.map(|(_, value)| value.clone()).ok_or(format!("{file}: invalid embedcfg: missing {name}"))
        };
        Ok(EmbedConfig {
            patterns: serde_json::from_value(field("Patterns")?).map_err(invalid)?,
            files: serde_json::from_value(field("Files")?).map_err(invalid)?,
            dir: dir.to_owned(),
        })
    }

    pub(crate) fn files(&self, pattern: &str) -> Result<Vec<File>, String> {
        let unmapped = |what: &str, name: &str| format!("invalid go:embed: build system did not map {what}: {name}");
        let file = |name: &String| {
            let path = self.files.get(name).filter(|path| !path.is_empty()).ok_or_else(|| unmapped("file", name))?;
            let path = self.dir.join(path);
            match fs::metadata(&path) {
                Ok(metadata) if metadata.is_file() => Ok(File { name: name.clone(), path, size: metadata.len() }),
                Ok(_) => Err(format!("embed {name}: not a regular file")),
                Err(cause) => Err(format!("embed {name}: open {}: {cause}", path.display())),
            }
        };
        self.patterns.get(pattern).ok_or_else(|| unmapped("pattern", pattern))?.iter().flatten().map(file).collect()
    }
}
