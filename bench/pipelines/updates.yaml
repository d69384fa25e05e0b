source:
  file:
    path: ${env.BENCH_INPUT}
sinks:
  search:
    solr:
      collection: ${env.BENCH_COLLECTION}
      mode: update
