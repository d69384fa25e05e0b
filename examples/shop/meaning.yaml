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
tests:
  # A test has no model, so the field holds the text that would be embedded.
  - name: embeds the name and the plot
    input: [{ id: 1, name: Spy Kids, plot: Two children save their parents. }]
    expect:
      search: [{ id: 1, meaning: "Spy Kids\nTwo children save their parents." }]
