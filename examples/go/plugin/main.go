// Command plugin loads examples/plugin's library and runs its op.
//
//	go run ./plugin ../../build/release/lib/libscale_plugin.so
package main

import (
	"fmt"
	"log"
	"os"

	tf "github.com/wamuir/graft/tensorflow"
	"github.com/wamuir/graft/tensorflow/op"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: plugin LIBRARY")
	}
	_, err := tf.LoadLibrary(os.Args[1])
	check(err)

	s := op.NewScope()
	scale := s.AddOperation(tf.OpSpec{
		Type:  "Scale",
		Input: []tf.Input{op.Const(s, []float32{1, 2, 3})},
		Attrs: map[string]any{"factor": float32(1.5)},
	})
	graph, err := s.Finalize()
	check(err)
	session, err := tf.NewSession(graph, nil)
	check(err)
	defer session.Close()
	results, err := session.Run(nil, []tf.Output{scale.Output(0)}, nil)
	check(err)
	fmt.Println(scale.Output(0).Shape(), results[0].Value())
}
