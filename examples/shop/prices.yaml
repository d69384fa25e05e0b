# Sets the offers on the catalogue's documents, and leaves their other fields. An empty cell ends an offer.
name: prices
params:
  collection: shop
source:
  file:
    path: prices.csv
steps:
  - map:
      id: r.product
      offer: num(r.offer)
      offerEnds: r.until
sinks:
  search:
    solr:
      collection: ${collection}
      mode: update
      fields: { offer: double, offerEnds: date }
tests:
  - name: an empty cell ends an offer
    input: |
      product,offer,until
      1,3.99,2030-01-31
      3,,
    expect:
      search:
        - { id: "1", offer: 3.99, offerEnds: 2030-01-31 }
        - { id: "3", offer: null, offerEnds: "" }
