# The second half: accepted loans go to Solr, rejected ones to Hive partitions, and bad records to an error lane.
name: loans-from-kafka
params:
  topic: loans
  zips: data/zip3.csv
  collection: loans
  rejected: out/rejected # or webhdfs://namenode:9870/loans/rejected
  errors: out/errors
source:
  kafka:
    topic: ${topic}
    until: end # Without this line it follows the topic for ever.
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
  - name: routes a message by its layout
    input:
      - { id: "101", loan_amnt: "5000", loan_status: Current, zip_code: 860xx, addr_state: AZ }
      - { Amount Requested: "1000", Application Date: 12/31/2015, State: CA }
    tables: { "${zips}": tests/zip3.csv }
    match: fields
    expect:
      accepted: [{ id: "101", status: Current, amount: 5000, location: "35.2,-111.6" }]
      sinks.rejected: [{ status: Rejected, amount: 1000, date: 2015-12-31T00:00:00.000Z }]
