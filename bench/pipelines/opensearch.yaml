source:
  http:
    url: ${env.BENCH_INPUT}
steps:
  - map:
      sku: r.sku
      name: r.name
      upc: r.upc
      price: r.salePrice
      onSale: r.onSale
      category: r.categoryPath.map(c => c.name)
      genre: r.genre
      format: r.format
      rating: r.mpaaRating
      studio: r.studio
      minutes: r.lengthInMinutes
      released: date(r.releaseDate)
      plot: r.plot
id: r.sku
sinks:
  search:
    opensearch:
      index: ${env.BENCH_INDEX}
