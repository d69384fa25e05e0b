# The first half: Lending Club's files, each read by its own header, go to Kafka as JSON, unchanged.
name: loans-to-kafka
params:
  files: data/loans
  topic: loans
  errors: out/unreadable
source:
  file:
    path: ${files}
sinks:
  stream:
    kafka:
      topic: ${topic}
  errors:
    from: rejects
    file:
      path: ${errors}
tests:
  - name: passes rows on as text, and sets aside one with a cell too many
    input: |
      id,loan_amnt
      101,5000
      102,7,500
    expect:
      stream: [{ id: "101", loan_amnt: "5000" }]
      errors: [{ line: 3 }]
      rejected: 1
