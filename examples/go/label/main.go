// Command label says what a picture shows, with a frozen GraphDef and the Go binding.
//
//	go run ./label -model ../demo/fashion.pb -labels ../demo/labels.txt ../demo/sneaker.png
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	tf "github.com/wamuir/graft/tensorflow"
	"github.com/wamuir/graft/tensorflow/op"
)

var (
	modelFile  = flag.String("model", "", "a frozen GraphDef")
	labelsFile = flag.String("labels", "", "a text file with one label on each line")
	inputName  = flag.String("input", "image", "the operation that takes [1, height, width, channels]")
	outputName = flag.String("output", "probabilities", "the operation that gives the scores")
	mean       = flag.Float64("mean", 0, "is subtracted from each pixel")
	std        = flag.Float64("std", 1, "divides each pixel after that")
	target     = flag.String("target", "", "a server to run the model on, such as grpc://127.0.0.1:2222")
)

func run(target string, graph *tf.Graph, input tf.Output, value *tf.Tensor, output tf.Output) (*tf.Tensor, error) {
	session, err := tf.NewSession(graph, &tf.SessionOptions{Target: target})
	if err != nil {
		return nil, err
	}
	defer session.Close()
	results, err := session.Run(map[tf.Output]*tf.Tensor{input: value}, []tf.Output{output}, nil)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// prepare decodes and resizes a JPEG or PNG file, with a graph of its own.
func prepare(file string, shape tf.Shape) (*tf.Tensor, error) {
	if shape.NumDimensions() != 4 || shape.Size(1) < 0 || shape.Size(2) < 0 || shape.Size(3) < 0 {
		return nil, fmt.Errorf("the model takes %v, not pictures of one size", shape)
	}
	s := op.NewScope()
	constant := func(value any) tf.Output { return op.Const(s.SubScope("constant"), value) }
	name := op.Placeholder(s, tf.String)
	pixels := op.DecodeJpeg(s, op.ReadFile(s, name), op.DecodeJpegChannels(shape.Size(3)))
	batch := op.ExpandDims(s, pixels, constant(int32(0)))
	size := constant([]int32{int32(shape.Size(1)), int32(shape.Size(2))})
	resized := op.ResizeBilinear(s, batch, size, op.ResizeBilinearHalfPixelCenters(true))
	scaled := op.Div(s, op.Sub(s, resized, constant(float32(*mean))), constant(float32(*std)))
	graph, err := s.Finalize()
	if err != nil {
		return nil, err
	}
	value, err := tf.NewTensor(file)
	if err != nil {
		return nil, err
	}
	return run("", graph, name, value, scaled)
}

func label(file string) error {
	definition, err := os.ReadFile(*modelFile)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(*labelsFile)
	if err != nil {
		return err
	}
	graph := tf.NewGraph()
	if err := graph.Import(definition, ""); err != nil {
		return err
	}
	input, output := graph.Operation(*inputName), graph.Operation(*outputName)
	if input == nil || output == nil {
		return fmt.Errorf("the model lacks %q or %q", *inputName, *outputName)
	}
	picture, err := prepare(file, input.Output(0).Shape())
	if err != nil {
		return err
	}
	result, err := run(*target, graph, input.Output(0), picture, output.Output(0))
	if err != nil {
		return err
	}

	labels := strings.Split(string(text), "\n")
	scores, ok := result.Value().([][]float32)
	if !ok || len(scores) != 1 || len(scores[0]) == 0 || len(scores[0]) > len(labels) {
		return errors.New("the model's output is not one row with a score for each label")
	}
	best := 0
	for i, score := range scores[0] {
		if score > scores[0][best] {
			best = i
		}
	}
	fmt.Printf("%s (%.1f%%)\n", strings.TrimSpace(labels[best]), 100*scores[0][best])
	return nil
}

func main() {
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: label -model FILE -labels FILE PICTURE")
	}
	if err := label(flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}
