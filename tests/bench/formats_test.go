package bench

import (
	"os"
	"path/filepath"
	"testing"
)

// BenchmarkSweepFolder is BenchmarkSweep for the JSON files in the folder that DOTCALL_BENCH_FOLDER names,
// such as Discovery documents or Postman collections.
func BenchmarkSweepFolder(b *testing.B) {
	folder := os.Getenv("DOTCALL_BENCH_FOLDER")
	paths, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	if folder == "" || len(paths) == 0 {
		b.Skip("set DOTCALL_BENCH_FOLDER to a folder of JSON documents")
	}
	var tally sweepTally
	for b.Loop() {
		tally = sweepTally{}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				b.Fatal(err)
			}
			tally.document(b, filepath.Base(path), data)
		}
	}
	b.Logf("%+v", tally)
}
