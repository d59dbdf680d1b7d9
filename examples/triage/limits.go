package main

import (
	"errors"
	"fmt"
	"io"
)

const (
	maxObjectBytes = 8 << 20  // the API server takes 3 MiB, before indentation
	maxYAMLBytes   = 32 << 20 // of a document, which is held whole

	// Bytes alone bound nothing: the three of "{}," decode to hundreds.
	maxObjectValues = 100_000
	maxYAMLValues   = 2_000_000 // kubectl's own YAML reaches the limit on bytes first
)

// limitedReader fails once too much is read between two resets, and so before a decoder has built it.
type limitedReader struct {
	r                   io.Reader
	what                string
	maxBytes, maxValues int
	counter             valueCounter
	memory              memoryLimit

	bytes, values int
	err           error // kept, since decoders lose or reword it
}

func limitJSON(r io.Reader, memory memoryLimit) *limitedReader {
	return &limitedReader{r: r, what: "an object", maxBytes: maxObjectBytes, maxValues: maxObjectValues, counter: &jsonCounter{}, memory: memory}
}

func limitYAML(r io.Reader, memory memoryLimit) *limitedReader {
	const what = "a YAML document (JSON lists have no such limit)"
	return &limitedReader{r: r, what: what, maxBytes: maxYAMLBytes, maxValues: maxYAMLValues, counter: &yamlCounter{}, memory: memory}
}

func (l *limitedReader) reset() { l.bytes, l.values = 0, 0 }

func (l *limitedReader) Read(p []byte) (int, error) {
	if l.err == nil {
		l.err = l.check()
	}
	if l.err != nil {
		return 0, l.err
	}
	// Short reads keep down what is counted before a reset and belongs after it.
	n, err := l.r.Read(p[:min(len(p), 16<<10)])
	l.bytes += n
	l.values += l.counter.count(p[:n])
	if !errors.Is(err, io.EOF) {
		l.err = err
	}
	return n, err
}

func (l *limitedReader) check() error {
	switch {
	case l.bytes > l.maxBytes:
		return fmt.Errorf("%s is larger than the limit of %d MiB", l.what, l.maxBytes>>20)
	case l.values > l.maxValues:
		return fmt.Errorf("%s has more than the limit of %d values", l.what, l.maxValues)
	}
	return l.memory.check()
}

// valueCounter estimates the values in the next piece of a text, without parsing it.
type valueCounter interface{ count(text []byte) int }

// jsonCounter counts the commas outside strings.
type jsonCounter struct{ inString, escaped bool }

func (c *jsonCounter) count(text []byte) (values int) {
	for _, b := range text {
		switch {
		case c.escaped:
			c.escaped = false
		case b == '\\':
			c.escaped = true
		case b == '"':
			c.inString = !c.inString
		case b == ',' && !c.inString:
			values++
		}
	}
	return values
}

// yamlCounter counts the marks that can start a value or a comment. It counts
// them in strings too, since only a parser can tell where those end.
type yamlCounter struct{ last byte }

func (c *yamlCounter) count(text []byte) (values int) {
	for _, b := range text {
		switch b {
		case ',', '[', '{', '#':
			values++
		case ' ', '\t', '\r', '\n', 0xc2, 0xe2: // the last two start Unicode's line breaks
			if c.last == ':' || c.last == '-' || c.last == '?' {
				values++
			}
		}
		c.last = b
	}
	return values
}
