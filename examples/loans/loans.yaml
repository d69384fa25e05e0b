# The whole job with no broker: to-kafka.yaml and from-kafka.yaml in one.
params:
  files: data/loans
  zips: data/zip3.csv
  collection: loans
  rejected: out/rejected # or webhdfs://namenode:9870/loans/rejected
  errors: out/errors
source:
  file:
    path: ${files}
steps:
  - include: ./steps.yaml
sinks:
  accepted:
    when: r.accepted
    solr:
      collection: ${collection}
      fields:
        title: text
        income: double
        location: location
  rejected:
    otherwise: true
    file:
      path: ${rejected}
      partition:
        year: r.date?.slice(0, 4)
        state: r.state
  errors:
    from: rejects
    file:
      path: ${errors}
charts:
  - title: Loans by state
    x: state
  - title: Income bracket against loan status
    x: income
    brackets: [0, 25000, 50000, 75000, 100000, 150000]
    y: status
  - x: date
  - x: location
tests:
  - name: gives both layouts one shape
    input: tests/loans
    tables: { "${zips}": tests/zip3.csv }
    match: fields
    expect:
      accepted: [{ id: "101", amount: 5000, date: 2015-12-01T00:00:00.000Z, rate: 10.65, location: "35.2,-111.6" }]
      sinks.rejected: [{ status: Rejected, amount: 1000, date: 2015-12-31T00:00:00.000Z, state: CA }]
      errors: [{ reason: the state must be two capital letters, file: rejected.csv, line: 3 }]
      rejected: 1
