// Package sampling tests session sampling, in process, against contrib's
// sampling library and the stock components that read what we record.
package sampling
