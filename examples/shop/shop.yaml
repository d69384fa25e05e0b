# Keeps a collection in step with a shop's tables. After the first run it reads only the products that have changed.
name: shop
params:
  collection: shop
  mode: sync
owner: shop-${collection}
source:
  sql:
    url: ${env.DATABASE_URL}
    query: select * from product
    key: id
    changed: updated_at
    children:
      variants:
        query: select * from variant order by sku
        match: { product_id: id }
        changed: updated_at
      # These rows have no timestamp, so they are compared by content.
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
      variants: "r.variants.map(({ sku, format, price, stock }) => ({ sku, format, price, stock }))"
      price: "r.variants.length > 0 ? Math.min(...r.variants.map(v => v.price)) : null"
      stock: r.variants.reduce((sum, v) => sum + v.stock, 0)
sinks:
  search:
    solr:
      collection: ${collection}
      mode: ${mode}
      children: { variants: sku }
      # A rebuild that fails one of these swaps nothing.
      verify:
        - { q: "*:*", atLeast: 100 }
        - { q: '{!parent which="*:* -_nest_path_:*"}sku:F2-1', finds: "2" }
tests:
  - name: takes the lowest price and the whole stock of the variants
    input:
      - id: 1
        categories: [{ name: Family }]
        variants: [{ sku: F1-1, price: 9.99, stock: 2 }, { sku: F1-2, price: 4.99, stock: 3 }]
      - { id: 2, categories: [], variants: [] }
    match: fields
    expect:
      search:
        - { id: 1, category: [Family], price: 4.99, stock: 5 }
        - { id: 2, price: null, stock: 0 }
