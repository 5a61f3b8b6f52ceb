package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

type franzGo struct{}

func (franzGo) connect(broker string, options ...kgo.Opt) *kgo.Client {
	logger := kgo.BasicLogger(os.Stderr, kgo.LogLevelWarn, nil)
	return must(kgo.NewClient(append(options, kgo.SeedBrokers(broker), kgo.WithLogger(logger))...))
}

// The release of Kafka that kadm would take the broker for.
func (f franzGo) guess(broker string) string {
	asker := f.connect(broker)
	defer asker.Close()
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "driver", "1"
	return kversion.FromApiVersionsResponse(must(request.RequestWith(context.Background(), asker))).VersionGuess()
}

func (f franzGo) produce(broker, topic, codec string, records []record) {
	codecs := map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"gzip":   kgo.GzipCompression(),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"zstd":   kgo.ZstdCompression(),
	}
	producer := f.connect(broker, kgo.ProducerBatchCompression(codecs[codec]))
	defer producer.Close()
	headers := []kgo.RecordHeader{{Key: "codec", Value: []byte(codec)}}
	var messages []*kgo.Record
	for _, r := range records {
		messages = append(messages, &kgo.Record{Topic: topic, Key: r.key, Value: r.value, Headers: headers})
	}
	check(producer.ProduceSync(context.Background(), messages...).FirstErr())
}

func (f franzGo) trickler(broker, topic string) func([]byte) error {
	producer := f.connect(broker)
	store := func(value []byte) error {
		return producer.ProduceSync(context.Background(), &kgo.Record{Topic: topic, Value: value}).FirstErr()
	}
	return func(value []byte) error {
		if err := store(value); !errors.Is(err, kerr.UnknownTopicID) {
			return err
		}
		// On any broker, franz-go refuses a topic that has a new id until the program has purged it.
		producer.PurgeTopicsFromClient(topic)
		return store(value)
	}
}

func (f franzGo) transactor(broker, topic, id string) calls {
	ctx := context.Background()
	producer := f.connect(broker, kgo.TransactionalID(id), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	_, _, err := producer.ProducerID(ctx)
	check(err)
	return calls{
		"begin":  func([]string) error { return producer.BeginTransaction() },
		"commit": func([]string) error { return producer.EndTransaction(ctx, kgo.TryCommit) },
		"abort":  func([]string) error { return producer.EndTransaction(ctx, kgo.TryAbort) },
		"send": func(operands []string) error {
			return producer.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte(operands[0])}).FirstErr()
		},
	}
}

func (f franzGo) read(broker, topic string, report func([]byte) bool) {
	consumer := f.connect(broker, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer consumer.Close()
	for {
		fetches := consumer.PollFetches(context.Background())
		check(fetches.Err())
		for _, r := range fetches.Records() {
			if !report(r.Value) {
				return
			}
		}
	}
}

func (f franzGo) consume(ctx context.Context, broker string, m member) {
	assignors := map[string]kgo.GroupBalancer{
		"range":              kgo.RangeBalancer(),
		"roundrobin":         kgo.RoundRobinBalancer(),
		"cooperative-sticky": kgo.CooperativeStickyBalancer(),
	}
	assigning := kgo.Balancers(assignors[m.assignor])
	if m.assignor == "uniform" {
		assigning = kgo.ServerSideBalancer()
	}
	consumer := f.connect(broker,
		kgo.ConsumeTopics(m.topic),
		kgo.ConsumerGroup(m.group),
		kgo.ClientID(m.clientID),
		assigning,
		kgo.HeartbeatInterval(heartbeatInterval()),
		kgo.FetchMaxWait(interval),
		kgo.BlockRebalanceOnPoll(),
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, moved map[string][]int32) {
			reportPartitions("assigned", moved[m.topic])
		}),
		kgo.OnPartitionsRevoked(func(_ context.Context, consumer *kgo.Client, moved map[string][]int32) {
			check(consumer.CommitUncommittedOffsets(context.Background()))
			reportPartitions("revoked", moved[m.topic])
		}),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, moved map[string][]int32) {
			reportPartitions("lost", moved[m.topic])
		}))
	defer consumer.Close()
	for ctx.Err() == nil {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); !errors.Is(err, context.Canceled) {
			check(err)
		}
		fetches.EachRecord(f.report)
		consumer.AllowRebalance()
	}
}

func (f franzGo) work(ctx context.Context, broker, topic, queue string) {
	worker := f.connect(broker, kgo.ShareGroup(queue), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(interval))
	defer worker.Close()
	for ctx.Err() == nil {
		fetches := worker.PollFetches(ctx)
		if err := fetches.Err(); !errors.Is(err, context.Canceled) {
			check(err)
		}
		fetches.EachRecord(func(job *kgo.Record) {
			fmt.Printf("%s %s %d %d\n", job.Key, job.Value, job.DeliveryCount(), time.Now().UnixMilli())
			if string(job.Value) == "fail" {
				job.Ack(kgo.AckRelease)
			} else {
				job.Ack(kgo.AckAccept)
			}
		})
	}
}

func (franzGo) report(r *kgo.Record) {
	var headers []string
	for _, header := range r.Headers {
		headers = append(headers, fmt.Sprintf("%s=%s", header.Key, header.Value))
	}
	reportRecord(r.Partition, r.Offset, r.Key, r.Value, headers)
}
