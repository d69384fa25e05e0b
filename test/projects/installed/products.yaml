plugins: [./stock.ts]
params: { market: us }
source:
  sqlite: { path: "${market}.db", pageSize: 2 }
steps:
  - map: { sku: r.sku, price: num(r.price) }
sinks:
  out:
    file: { path: "out/${market}", format: jsonl }
tests:
  - name: reads a price as a number
    input: [{ sku: a, price: "$1,200.50" }]
    expect:
      out: [{ sku: a, price: 1200.5 }]
