package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
)

type kafkaGo struct{}

func (kafkaGo) produce(broker, topic, codec string, records []record) {
	writer := kafka.Writer{
		Addr:         kafka.TCP(broker),
		Topic:        topic,
		RequiredAcks: kafka.RequireAll,
		BatchTimeout: 10 * time.Millisecond,
	}
	check(writer.Compression.UnmarshalText([]byte(codec)))
	headers := []kafka.Header{{Key: "codec", Value: []byte(codec)}}
	var messages []kafka.Message
	for _, r := range records {
		messages = append(messages, kafka.Message{Key: r.key, Value: r.value, Headers: headers})
	}
	check(writer.WriteMessages(context.Background(), messages...))
	check(writer.Close())
}

func (kafkaGo) trickler(broker, topic string) func([]byte) error {
	writer := kafka.Writer{Addr: kafka.TCP(broker), Topic: topic, RequiredAcks: kafka.RequireAll, BatchSize: 1}
	return func(value []byte) error {
		return writer.WriteMessages(context.Background(), kafka.Message{Value: value})
	}
}

// A Reader with a GroupID hides its assignment, so this uses the two parts that it is made of.
func (k kafkaGo) consume(ctx context.Context, broker string, m member) {
	assignors := map[string]kafka.GroupBalancer{"range": kafka.RangeGroupBalancer{}}
	group := must(kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{
		Brokers:           []string{broker},
		Topics:            []string{m.topic},
		ID:                m.group,
		Dialer:            &kafka.Dialer{ClientID: m.clientID},
		GroupBalancers:    []kafka.GroupBalancer{assignors[m.assignor]},
		HeartbeatInterval: heartbeatInterval(),
		ErrorLogger:       log.Default(),
	}))
	for {
		generation, err := group.Next(ctx)
		if ctx.Err() != nil {
			break
		}
		if errors.Is(err, kafka.RebalanceInProgress) {
			continue
		}
		check(err)
		generation.Start(func(ctx context.Context) { k.readGeneration(ctx, broker, m.topic, generation) })
	}
	check(group.Close())
}

func (k kafkaGo) readGeneration(ctx context.Context, broker, topic string, generation *kafka.Generation) {
	var partitions []int32
	for _, assignment := range generation.Assignments[topic] {
		partitions = append(partitions, int32(assignment.ID))
	}
	reportPartitions("assigned", partitions)
	var readers sync.WaitGroup
	for _, assignment := range generation.Assignments[topic] {
		readers.Go(func() {
			if next := k.readPartition(ctx, broker, topic, assignment); next >= 0 {
				check(generation.CommitOffsets(map[string]map[int]int64{topic: {assignment.ID: next}}))
			}
		})
	}
	<-ctx.Done()
	readers.Wait()
	reportPartitions("revoked", partitions)
}

// Returns the offset to go on from, which is negative if there has never been a record.
func (kafkaGo) readPartition(ctx context.Context, broker, topic string, from kafka.PartitionAssignment) int64 {
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers:     []string{broker},
		Topic:       topic,
		Partition:   from.ID,
		MaxWait:     5 * interval,
		ErrorLogger: log.Default(),
	})
	defer reader.Close()
	next := from.Offset
	check(reader.SetOffset(next))
	for {
		message, err := reader.ReadMessage(ctx)
		if ctx.Err() != nil {
			return next
		}
		check(err)
		var headers []string
		for _, header := range message.Headers {
			headers = append(headers, fmt.Sprintf("%s=%s", header.Key, header.Value))
		}
		reportRecord(int32(message.Partition), message.Offset, message.Key, message.Value, headers)
		next = message.Offset + 1
	}
}
