package sampler_test

import (
	"fmt"
	"log"

	"github.com/otelsketch/otelsketch/sampler"
)

func Example() {
	s, err := sampler.New(25, 0)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Keep("a"), s.Keep("abc"))
	// Output: true false
}

func ExampleRandomness_KeptFrom() {
	fmt.Printf("kept from %.2f%%\n", sampler.Seed(0).Hash("abc").KeptFrom())
	// Output: kept from 73.15%
}

func ExampleSeed_HashInt() {
	var seed sampler.Seed
	fmt.Println(seed.HashInt(42) == seed.Hash("42"))
	// Output: true
}

func ExampleNewThreshold() {
	threshold, err := sampler.NewThreshold(10)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x keeps %.1f\n", threshold, threshold.Fraction())
	// Output: e6666666666666 keeps 0.1
}
