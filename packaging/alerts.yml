# Example alert rules for Prometheus. They assume that its job for Baton's nodes is called "baton".
groups:
  - name: baton
    rules:
      - alert: BatonNodeDown
        expr: up{job="baton"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: BatonPartitionsUnwritable
        expr: max(baton_cluster_unwritable_partitions) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions refuse writes; see `baton cluster status`"

      - alert: BatonProblem
        expr: max by (kind, node) (baton_cluster_problems{kind!="records_damaged"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cluster has the problem {{ $labels.kind }}; `baton cluster status` says how to mend it"
      - alert: BatonMemoryShort
        expr: baton_memory_budget_used_bytes >= baton_memory_budget_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is holding clients back for lack of memory"
      - alert: BatonPartitionsUnderReplicated
        expr: max(baton_cluster_under_replicated_partitions) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} partitions have a replica that is down or behind"

      - alert: BatonRecordsDamaged
        expr: baton_damaged_ranges > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has damaged records that it cannot repair; see `baton cluster status`"

      - alert: BatonDiskFilling
        expr: baton_disk_free_bytes / baton_disk_size_bytes < 0.15
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its disk left"

      - alert: BatonSyncsSlow
        expr: histogram_quantile(0.99, rate(baton_sync_duration_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The disk of {{ $labels.instance }} takes {{ $value | humanizeDuration }} to sync"

      - alert: BatonGroupBehind
        expr: max by (group) (baton_group_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} is {{ $value | humanizeDuration }} behind"

      - alert: BatonGroupLagUnknown
        expr: max by (group) (baton_group_lag_unknown) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The lag of group {{ $labels.group }} cannot be measured"
      - alert: BatonGroupAbandoned
        expr: max by (group) (baton_group_members) == 0 and sum by (group) (baton_group_lag_records) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Group {{ $labels.group }} has records to read and no members"

      - alert: BatonTransactionOpenTooLong
        expr: max by (topic) (baton_oldest_open_transaction_seconds) > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A transaction has held up the readers of {{ $labels.topic }} for {{ $value | humanizeDuration }}; see `baton txn list`"

      - alert: BatonQueueFailing
        expr: sum by (queue) (baton_queue_failing_partitions) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Queue {{ $labels.queue }} cannot read jobs or store dead letters; see `baton queue describe`"

      - alert: BatonQueueStalled
        expr: sum by (queue) (baton_queue_stalled_partitions) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A blocked key holds up queue {{ $labels.queue }}; `baton queue describe` names it"

      - alert: BatonQueueBehind
        expr: max by (queue) (baton_queue_oldest_job_seconds) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The oldest job of queue {{ $labels.queue }} is {{ $value | humanizeDuration }} old"

      - alert: BatonQueueHasDeadLetters
        expr: sum by (queue) (baton_queue_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Queue {{ $labels.queue }} has {{ $value }} dead letters; `baton queue redrive` offers them again"

      - alert: BatonQueueLosingJobs
        expr: sum by (queue) (increase(baton_queue_removed_jobs_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "Retention has deleted jobs that queue {{ $labels.queue }} had not finished"

      - alert: BatonMirrorFailing
        expr: sum by (mirror) (baton_mirror_failing_partitions) > 0 or sum by (mirror) (baton_mirror_problems) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Mirror {{ $labels.mirror }} is not copying everything; `baton mirror status` says why"

      - alert: BatonMirrorFallingBehind
        expr: deriv(baton_mirror_lag_records[15m]) > 0 and baton_mirror_lag_records > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Mirror {{ $labels.mirror }} lacks ever more of topic {{ $labels.topic }}"

      - alert: BatonRebalancingOften
        expr: sum(increase(baton_rebalance_duration_seconds_count[15m])) > 100
        labels: {severity: warning}
        annotations:
          summary: "Groups rebalance again and again; `baton group history` says why"

      - alert: BatonLogInsFailing
        expr: rate(baton_failed_log_ins_total[5m]) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing log-ins; its log says whose"
