source:
  sql:
    url: ${env.BENCH_INPUT}
    query: select * from product
    key: id
    children:
      variants:
        query: select * from variant order by sku
        match: { product_id: id }
      categories:
        query: select * from product_category join category on id = category_id order by id
        match: { product_id: id }
steps:
  - map:
      id: r.id
      name: r.name
      plot: r.plot
      studio: r.studio
      rating: r.rating
      minutes: r.minutes
      released: r.released
      onSale: r.on_sale
      category: r.categories.map(c => c.name)
      skus: r.variants.map(v => v.sku)
      formats: r.variants.map(v => v.format)
      price: "r.variants.length > 0 ? Math.min(...r.variants.map(v => v.price)) : null"
      stock: r.variants.reduce((sum, v) => sum + v.stock, 0)
sinks:
  search:
    solr:
      collection: ${env.BENCH_COLLECTION}
