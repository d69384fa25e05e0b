# Consumes the queue of Irish events until it is cancelled: keeps them all, and prints the large ones.
name: irish-events
params:
  irish: ireland
  out: out
source:
  amqp:
    queue: ${irish}
sinks:
  kept:
    file:
      path: ${out}/irish
  large:
    when: r.amount >= 300
    log:
      template: Customer {{customerId}} made a {{type}} of {{amount}} {{currency}}
tests:
  - name: keeps every event, and prints those from 300 up
    input: [{ txId: "1", amount: 299.99 }, { txId: "2", amount: 300 }]
    expect:
      kept: 2
      large: [{ txId: "2", amount: 300 }]
