# Adds a vector of each product's name and plot to its document. A later run embeds only the texts that are new.
name: meaning
params:
  collection: shop
source:
  sql:
    url: ${env.DATABASE_URL}
    query: select id, name, plot from product
    key: id
steps:
  - embed: { text: "[r.name, r.plot]", into: meaning, model: Xenova/all-MiniLM-L6-v2 }
  - drop: [name, plot]
sinks:
  search:
    solr:
      collection: ${collection}
      mode: update
      # The catalogue has yet to bring such a product, and a later run finds it.
      missing: skip
