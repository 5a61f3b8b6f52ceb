// The drivers of three Go clients. The first argument chooses one; tests/interop/driver.h describes the
// rest of the command line, and the output.
package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"
)

// The longest that a fetch waits.
const interval = 100 * time.Millisecond

func heartbeatInterval() time.Duration {
	if given, err := time.ParseDuration(os.Getenv("DRIVER_HEARTBEAT_MS") + "ms"); err == nil {
		return given
	}
	return interval
}

type record struct{ key, value []byte }

type member struct{ topic, group, assignor, clientID string }

type client interface {
	produce(broker, topic, codec string, records []record)
	// Gives a function that stores one value.
	trickler(broker, topic string) func(value []byte) error
	// Returns once ctx has ended and the member has committed and left.
	consume(ctx context.Context, broker string, m member)
}

// A transactional producer. Each call's operands are the words that follow its name.
type calls map[string]func(operands []string) error

type transactionalClient interface {
	transactor(broker, topic, id string) calls
	// Passes on each committed value until `report` returns false.
	read(broker, topic string, report func(value []byte) bool)
}

func main() {
	chosen := map[string]client{"franz-go": franzGo{}, "sarama": saramaGo{}, "kafka-go": kafkaGo{}}[os.Args[1]]
	command, broker, operands := os.Args[2], os.Args[3], os.Args[4:]
	switch command {
	case "produce":
		chosen.produce(broker, operands[0], operands[1], inputRecords())
	case "trickle":
		store := chosen.trickler(broker, operands[0])
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			check(store(input.Bytes()))
		}
	case "consume":
		chosen.consume(untilEndOfInput(), broker, member{operands[0], operands[1], operands[2], operands[3]})
	case "transact":
		answer(chosen.(transactionalClient).transactor(broker, operands[0], operands[1]))
	case "read":
		chosen.(transactionalClient).read(broker, operands[0], func(value []byte) bool {
			fmt.Printf("%s\n", value)
			return string(value) != "end"
		})
	case "guess":
		fmt.Println(chosen.(franzGo).guess(broker))
	case "work":
		chosen.(franzGo).work(untilEndOfInput(), broker, operands[0], operands[1])
	default:
		log.Fatalf("unknown command %q", command)
	}
}

func answer(producer calls) {
	fmt.Println("ok")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		words := strings.Fields(input.Text())
		if err := producer[words[0]](words[1:]); err != nil {
			fmt.Println("failed:", strings.ReplaceAll(err.Error(), "\n", " "))
		} else {
			fmt.Println("ok")
		}
	}
}

func inputRecords() (records []record) {
	for line := range bytes.Lines(must(io.ReadAll(os.Stdin))) {
		words := bytes.Fields(line)
		records = append(records, record{words[0], words[1]})
	}
	return records
}

func untilEndOfInput() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		must(io.ReadAll(os.Stdin))
		cancel()
	}()
	return ctx
}

func reportPartitions(event string, partitions []int32) {
	for _, partition := range partitions {
		event += fmt.Sprint(" ", partition)
	}
	fmt.Println(event)
}

func reportRecord(partition int32, offset int64, key, value []byte, headers []string) {
	fmt.Printf("record %d %d %s %s %s\n", partition, offset, key, value, strings.Join(headers, ","))
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
