// Command sqlite fills a database in memory, indexes and queries it, and prints the answers.
package main

import (
	"database/sql"
	"fmt"
	"log"

	_ "modernc.org/sqlite"
)

const fill = `
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
INSERT INTO customers SELECT i, 'customer ' || (i * 7919 % 10007), i % 37 FROM n;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150000)
INSERT INTO orders SELECT i, i * 31 % 10000 + 1, i * 17 % 1000 / 4.0, printf('note %x', i * 104729 % 1000003) FROM n;
CREATE INDEX by_customer ON orders (customer);
CREATE INDEX by_note ON orders (note);
UPDATE orders SET amount = amount + 1 WHERE customer % 3 = 0;`

var queries = []string{
	`SELECT sum(amount) FROM orders JOIN customers ON customers.id = customer GROUP BY region ORDER BY 1 DESC`,
	`SELECT count(*) FROM orders WHERE note LIKE '%a1%'`,
	`SELECT count(DISTINCT substr(note, 1, 9)) FROM orders`,
	`SELECT name FROM customers c ORDER BY (SELECT max(amount) FROM orders WHERE customer = c.id), name`,
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	db.SetMaxOpenConns(1) // Each connection would have a database of its own.
	_, err = db.Exec(fill)
	check(err)
	for _, query := range queries {
		var answer string
		check(db.QueryRow(query).Scan(&answer))
		fmt.Println(answer)
	}
	var total, amount float64
	for id := 1; id <= 20000; id++ {
		check(db.QueryRow(`SELECT amount FROM orders WHERE id = ?`, id*7).Scan(&amount))
		total += amount
	}
	fmt.Println(total)
}
