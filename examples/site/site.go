package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"log/slog"
	"math"
	"net/http"
	"runtime"
	"slices"
	"strconv"
)

var (
	//go:embed pages
	pages embed.FS

	//go:embed static
	static embed.FS

	//go:embed gaits.json
	gaitsJSON []byte

	//go:embed robots.txt
	robots string
)

const maxKM = 1000

type site struct {
	log   *slog.Logger
	pages *template.Template
	gaits []Gait
}

func newSite(log *slog.Logger) (*site, error) {
	s := &site{log: log}
	if err := json.Unmarshal(gaitsJSON, &s.gaits); err != nil {
		return nil, fmt.Errorf("gaits.json: %w", err)
	}
	var err error
	s.pages, err = template.New("").Funcs(template.FuncMap{"version": runtime.Version}).ParseFS(pages, "pages/*.html")
	return s, err
}

func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /static/", http.FileServer(http.FS(static)))
	mux.HandleFunc("GET /{$}", s.index)
	mux.HandleFunc("GET /gaits/{name}", s.gait)
	mux.HandleFunc("GET /api/ride", s.ride)
	mux.HandleFunc("GET /robots.txt", func(w http.ResponseWriter, _ *http.Request) {
		send(w, http.StatusOK, "text/plain; charset=utf-8", []byte(robots))
	})
	mux.HandleFunc("GET /", s.notFound)
	return mux
}

func (s *site) index(w http.ResponseWriter, _ *http.Request) {
	s.sendPage(w, http.StatusOK, "index.html", s.gaits)
}

func (s *site) gait(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(s.gaits, func(g Gait) bool { return g.Name == r.PathValue("name") })
	if i < 0 {
		s.notFound(w, r)
		return
	}
	s.sendPage(w, http.StatusOK, "gait.html", s.gaits[i])
}

func (s *site) notFound(w http.ResponseWriter, r *http.Request) {
	s.sendPage(w, http.StatusNotFound, "missing.html", r.URL.Path)
}

// ride answers /api/ride?km=12 with the minutes that the ride takes at each gait.
func (s *site) ride(w http.ResponseWriter, r *http.Request) {
	km, err := strconv.ParseFloat(r.FormValue("km"), 64)
	if err != nil || !(km > 0 && km <= maxKM) {
		problem := fmt.Sprintf("km must be a number above 0 and at most %d", maxKM)
		s.sendJSON(w, http.StatusBadRequest, map[string]string{"error": problem})
		return
	}
	minutes := make(map[string]float64)
	for _, g := range s.gaits {
		minutes[g.Name] = math.Round(10*g.Minutes(km)) / 10
	}
	s.sendJSON(w, http.StatusOK, map[string]any{"km": km, "minutes": minutes})
}

// sendPage renders the whole page first, so that a failure never sends half of one.
func (s *site) sendPage(w http.ResponseWriter, status int, name string, data any) {
	var page bytes.Buffer
	if err := s.pages.ExecuteTemplate(&page, name, data); err != nil {
		s.fail(w, err)
		return
	}
	send(w, status, "text/html; charset=utf-8", page.Bytes())
}

func (s *site) sendJSON(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		s.fail(w, err)
		return
	}
	send(w, status, "application/json", append(body, '\n'))
}

func (s *site) fail(w http.ResponseWriter, err error) {
	s.log.Error("cannot answer", "err", err)
	http.Error(w, "internal server error", http.StatusInternalServerError)
}

func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	w.Write(body)
}
