# A log of customer events in XML: checked, sent to a queue for each nationality, and archived by country.
name: activity-log
params:
  events: data
  out: out
  irish: ireland
  british: greatbritain
source:
  file:
    path: ${events}
format:
  xml:
    records: activity/event
steps:
  - map:
      txId: r['@txId']
      type: r['@type']
      at: date(r['@at'])
      customerId: r.customer['@customerId']
      country: r.customer.countryCode
      amount: num(r.amount['#text'])
      currency: r.amount['@currency']
  - validate:
      the country must be a two-letter code: /^[A-Z]{2}$/.test(r.country)
      the amount must be above zero: r.amount > 0
id: r.txId
sinks:
  irish:
    when: r.country === 'IE'
    amqp:
      queue: ${irish}
  british:
    when: r.country === 'GB'
    amqp:
      queue: ${british}
      template: |
        <event>
          <txId>{{txId}}</txId>
          <customerId>{{customerId}}</customerId>
          <amount>{{amount}}</amount>
          <currency>{{currency}}</currency>
        </event>
  archive:
    file:
      path: ${out}/archive
      partition:
        country: r.country
tests:
  - name: routes by country, and rejects an amount of zero
    input: |
      <activity>
        <event txId="1" type="purchase" at="2024-01-01T09:30:00+01:00">
          <customer customerId="7"><countryCode>IE</countryCode></customer>
          <amount currency="EUR">12.50</amount>
        </event>
        <event txId="2" type="refund" at="2024-01-01T10:00:00Z">
          <customer customerId="8"><countryCode>GB</countryCode></customer>
          <amount currency="GBP">0.00</amount>
        </event>
      </activity>
    expect:
      irish:
        - txId: "1"
          type: purchase
          at: 2024-01-01T08:30:00.000Z
          customerId: "7"
          country: IE
          amount: 12.5
          currency: EUR
      british: []
      archive: 1
      rejected: [{ reason: the amount must be above zero }]
