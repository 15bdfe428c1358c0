package main

import "iter"

// A Gait is one way for a horse to move. Its figures are typical, not measured.
type Gait struct {
	Name    string  `json:"name"`
	Beats   int     `json:"beats"`
	KMH     float64 `json:"kmh"`
	Summary string  `json:"summary"`
	Steps   []Step  `json:"steps"`
}

// A Step is the time that a hoof is on the ground, in percent of a stride. It may run on into the next stride.
type Step struct {
	Hoof string `json:"hoof"`
	From int    `json:"from"`
	To   int    `json:"to"`
}

// Minutes is the time that a ride takes at this gait.
func (g Gait) Minutes(km float64) float64 {
	return 60 * km / g.KMH
}

// Spans yields the start and length of each part of the step, wrapped into one stride.
func (s Step) Spans() iter.Seq2[int, int] {
	return func(yield func(start, length int) bool) {
		if yield(s.From, min(s.To, 100)-s.From) && s.To > 100 {
			yield(0, s.To-100)
		}
	}
}
