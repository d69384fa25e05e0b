source:
  sql:
    url: ${env.BENCH_INPUT}
    query: select * from orders
    key: id
sinks:
  orders:
    file:
      path: out/orders
