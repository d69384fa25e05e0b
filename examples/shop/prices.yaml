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
