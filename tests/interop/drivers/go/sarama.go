package main

import (
	"context"
	"fmt"
	"log"
	"strconv"

	"github.com/IBM/sarama"
)

type saramaGo struct{}

func (saramaGo) produce(broker, topic, codec string, records []record) {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	check(config.Producer.Compression.UnmarshalText([]byte(codec)))
	producer := must(sarama.NewSyncProducer([]string{broker}, config))
	var messages []*sarama.ProducerMessage
	for _, r := range records {
		messages = append(messages, &sarama.ProducerMessage{
			Topic:   topic,
			Key:     sarama.ByteEncoder(r.key),
			Value:   sarama.ByteEncoder(r.value),
			Headers: []sarama.RecordHeader{{Key: []byte("codec"), Value: []byte(codec)}},
		})
	}
	check(producer.SendMessages(messages))
	check(producer.Close())
}

func (saramaGo) trickler(broker, topic string) func([]byte) error {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Idempotent = true
	config.Net.MaxOpenRequests = 1
	producer := must(sarama.NewSyncProducer([]string{broker}, config))
	return func(value []byte) error {
		_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.ByteEncoder(value)})
		return err
	}
}

func (saramaGo) transactor(broker, topic, id string) calls {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true
	config.Producer.RequiredAcks = sarama.WaitForAll
	config.Producer.Idempotent = true
	config.Producer.Partitioner = sarama.NewManualPartitioner
	config.Producer.Transaction.ID = id
	config.Net.MaxOpenRequests = 1
	producer := must(sarama.NewSyncProducer([]string{broker}, config))
	return calls{
		"begin":  func([]string) error { return producer.BeginTxn() },
		"commit": func([]string) error { return producer.CommitTxn() },
		"abort":  func([]string) error { return producer.AbortTxn() },
		"send": func(operands []string) error {
			_, _, err := producer.SendMessage(&sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(operands[0])})
			return err
		},
		"offset": func(operands []string) error {
			offset := &sarama.PartitionOffsetMetadata{Offset: must(strconv.ParseInt(operands[1], 10, 64))}
			return producer.AddOffsetsToTxn(map[string][]*sarama.PartitionOffsetMetadata{topic: {offset}}, operands[0])
		},
	}
}

func (saramaGo) read(broker, topic string, report func([]byte) bool) {
	config := sarama.NewConfig()
	config.Consumer.IsolationLevel = sarama.ReadCommitted
	consumer := must(sarama.NewConsumer([]string{broker}, config))
	for message := range must(consumer.ConsumePartition(topic, 0, sarama.OffsetOldest)).Messages() {
		if !report(message.Value) {
			return
		}
	}
}

func (saramaGo) consume(ctx context.Context, broker string, m member) {
	assignors := map[string]sarama.BalanceStrategy{"range": sarama.NewBalanceStrategyRange()}
	config := sarama.NewConfig()
	config.ClientID = m.clientID
	config.Consumer.Group.Rebalance.GroupStrategies = []sarama.BalanceStrategy{assignors[m.assignor]}
	config.Consumer.Group.Session.Timeout = 300 * interval
	config.Consumer.Group.Heartbeat.Interval = heartbeatInterval()
	config.Consumer.MaxWaitTime = interval
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Return.Errors = true
	group := must(sarama.NewConsumerGroup([]string{broker}, m.group, config))
	go func() {
		for err := range group.Errors() {
			log.Print(err)
		}
	}()
	for ctx.Err() == nil {
		check(group.Consume(ctx, []string{m.topic}, saramaReporter{m.topic}))
	}
	check(group.Close())
}

type saramaReporter struct{ topic string }

func (r saramaReporter) Setup(session sarama.ConsumerGroupSession) error {
	reportPartitions("assigned", session.Claims()[r.topic])
	return nil
}

func (r saramaReporter) Cleanup(session sarama.ConsumerGroupSession) error {
	reportPartitions("revoked", session.Claims()[r.topic])
	return nil
}

func (saramaReporter) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		var headers []string
		for _, header := range message.Headers {
			headers = append(headers, fmt.Sprintf("%s=%s", header.Key, header.Value))
		}
		reportRecord(message.Partition, message.Offset, message.Key, message.Value, headers)
		session.MarkMessage(message, "")
	}
	return nil
}
