# Best Buy's catalogue of films, a zip of JSON arrays, into SolrCloud.
name: movies
properties: movies.properties
params:
  api: https://api.bestbuy.com
  collection: movies
source:
  http:
    url: ${api}/v1/subsets/productsMovie.json.zip?apiKey=${env.BESTBUY_API_KEY}
steps:
  - filter: r.active
  - map:
      sku: r.sku
      name: r.name
      plot: r.plot
      format: r.format
      rating: r.mpaaRating
      studio: r.studio
      minutes: r.lengthInMinutes
      released: r.releaseDate
      price: r.salePrice
      stars: r.customerReviewAverage
      upc: r.upc
      image: r.image
      category: r.categoryPath.map(c => c.name)
id: r.sku
sinks:
  search:
    solr:
      collection: ${collection}
schedule:
  cron: 0 3 * * *
tests:
  - name: drops inactive products, and flattens the categories
    input:
      - { sku: 1, active: false }
      - { sku: 2, active: true, name: Spy Kids, salePrice: 4.99, categoryPath: [{ name: Movies }, { name: Family }] }
    expect:
      search: [{ sku: 2, name: Spy Kids, price: 4.99, category: [Movies, Family] }]
