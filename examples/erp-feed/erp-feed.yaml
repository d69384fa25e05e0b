# An ERP system's order export: new rows are inserted at the top, and the file is erased each night.
# Each row goes to a queue as it is read.
name: erp-feed
params:
  server: http://localhost:8392
  queue: erp-orders
source:
  http:
    url: ${server}/orders.csv
    follow:
      every: 1s
      delay: 0s # before the first read
      pace: 0s # between records
format:
  csv:
    encoding: windows-1252
steps:
  - map:
      order: r.Order
      customer: r.Customer
      article: r.Article
      quantity: num(r.Quantity)
      amount: num(r.Amount, 'de')
sinks:
  orders:
    amqp:
      queue: ${queue}
      recordsPerMessage: 1 # more puts a group of lines in each message
tests:
  - name: reads a German amount
    input: |
      Order;Customer;Article;Quantity;Amount
      17;"Åberg; Lund";Flange;3;1.204,50
    expect:
      orders: [{ order: "17", customer: Åberg; Lund, article: Flange, quantity: 3, amount: 1204.5 }]
