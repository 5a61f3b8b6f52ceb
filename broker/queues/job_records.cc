#include "broker/queues/job_records.h"

#include <algorithm>
#include <utility>

#include "proto/dead_letter.h"

namespace baton::broker {
namespace {

// A batch of the job alone, at its own offset.
std::string batch_of_job(const RecordView& job, LeaderEpoch epoch) {
  std::vector<HeaderView> headers;
  for (const HeaderView& header : job.headers) headers.push_back(header);
  BatchBuilder builder;
  builder.append({job.timestamp, job.key, job.value, headers});
  std::string batch = std::move(builder).finish();
  stamp_position(batch, job.offset, epoch);
  return batch;
}

// Calls `visit(letter's offset, job)` for the letters in the span that belong to the partition.
Status for_each_letter(const JobRecords& records, const coordinator::DeadLetterSpan& span,
                       const Result<DeadLetters::Read>& read, const auto& visit) {
  BATON_TRY(read);
  return for_each_record(read->batches, [&](const RecordView& letter) {
    if (letter.offset < span.first || letter.offset >= span.end) return;
    const std::optional<OpenedDeadLetter> opened = open_dead_letter(letter);
    if (opened && opened->label.queue == records.queue->name && opened->label.topic == records.topic->name &&
        opened->label.partition == records.source.index) {
      visit(letter.offset, opened->job);
    }
  });
}

}  // namespace

void JobRecords::read(std::vector<Offset> offsets, const std::optional<coordinator::DeadLetterSpan>& letter,
                      Callback<Result<PickedJobs>> done) const {
  if (!letter) return context->reader.pick(source, std::move(offsets), std::move(done));
  context->dead_letters.read(*letter,
                             [self = *this, span = *letter, offsets = std::move(offsets),
                              done = std::move(done)](const Result<DeadLetters::Read>& read) mutable {
                               PickedJobs picked{.missing = std::move(offsets)};
                               const auto take = [&](Offset /*letter*/, const RecordView& job) {
                                 picked = {.batches = batch_of_job(job, self.source.epoch)};
                               };
                               if (!is_refused(for_each_letter(self, span, read, take), done))
                                 done(std::move(picked));
                             });
}

void JobRecords::write_letters(std::vector<coordinator::FailedJob> jobs,
                               Callback<Result<WrittenLetters>> done) const {
  if (queue->config.dead_letter_topic.empty()) return done(WrittenLetters{});
  std::vector<Offset> offsets;
  for (const coordinator::FailedJob& job : jobs) offsets.push_back(job.offset);
  const std::optional<coordinator::DeadLetterSpan> letter = jobs.front().letter;
  auto write = [self = *this, jobs = std::move(jobs),
                done = std::move(done)](Result<PickedJobs> picked) mutable {
    if (!picked) return done(std::unexpected(picked.error()));
    const TimestampMs now = self.context->clock();
    const bool copies_record = self.queue->config.dead_letters_copy_record;
    BatchBuilder letters;
    const auto add = [&](const RecordView& record) {
      const auto job =
          std::ranges::lower_bound(jobs, Offset{record.offset}, {}, &coordinator::FailedJob::offset);
      append_dead_letter(
          letters, record,
          {self.queue->name, self.topic->name, self.source.index, job->deliveries, job->reason},
          copies_record, now);
    };
    if (is_refused(for_each_record(picked->batches, add), done)) return;
    WrittenLetters written{std::move(picked->missing)};
    if (letters.empty()) return done(std::move(written));
    self.context->dead_letters.write(self.queue, *self.topic, self.source.index, std::move(letters).finish(),
                                     [copies_record, written = std::move(written), done = std::move(done)](
                                         const Result<coordinator::DeadLetterSpan>& span) mutable {
                                       if (!span) return done(std::unexpected(span.error()));
                                       if (copies_record) written.letters = *span;
                                       done(std::move(written));
                                     });
  };
  read(std::move(offsets), letter, std::move(write));
}

void JobRecords::read_letters(const coordinator::DeadLetterSpan& letters,
                              Callback<Result<ReadLetters>> done) const {
  context->dead_letters.read(letters, [self = *this, letters, done = std::move(done)](
                                          const Result<DeadLetters::Read>& read) mutable {
    ReadLetters found;
    const auto take = [&](Offset letter, const RecordView& job) {
      found.jobs.emplace_back(
          job.offset, queue_topic::Redriven{{letters.topic_id, letters.partition, letter, letter + 1, 1},
                                            summary_of(job)});
    };
    if (is_refused(for_each_letter(self, letters, read, take), done)) return;
    found.next = read->next;
    done(std::move(found));
  });
}

}  // namespace baton::broker
