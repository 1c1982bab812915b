// Goroutines, reflection and garbage collection, described by .debug_frame alone.
package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"sort"
	"strconv"
	"time"
)

type order struct {
	Name  string
	Price float64
	Parts []order
}

var partName = regexp.MustCompile(`part-(\d+)-\d*7`)

func makeOrder(depth, number int) order {
	result := order{Name: fmt.Sprintf("part-%d-%d", depth, number), Price: float64(number) / 7}
	for i := 0; i < depth; i++ {
		result.Parts = append(result.Parts, makeOrder(depth-1, number*5+i))
	}
	return result
}

func serve(number int) int {
	encoded, _ := json.Marshal(makeOrder(6, number))
	var decoded interface{}
	json.Unmarshal(encoded, &decoded)
	names := partName.FindAllString(string(encoded), -1)
	sort.Strings(names)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	writer.Write(encoded)
	writer.Close()
	return packed.Len() + len(names)
}

func main() {
	seconds, _ := strconv.Atoi(os.Args[1])
	deadline := time.Now().Add(time.Duration(seconds) * time.Second)
	sizes := make(chan int)
	total := 0
	for number := 0; time.Now().Before(deadline); number++ {
		go func(number int) { sizes <- serve(number) }(number)
		total += <-sizes
	}
	fmt.Println(total)
}
