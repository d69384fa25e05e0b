# Totals a large XML file of orders, every 30 seconds. All cores and workers share the file, and the partial totals
# live in workflow state: `penstock status` shows them, and a crash loses none.
name: order-totals
params:
  orders: data/orders.xml
source:
  file:
    path: ${orders}
format:
  xml:
    records: orders/order/item
    context:
      order: order/@id
      region: order/@region
steps:
  - map:
      order: r.order
      region: r.region
      product: r['@product']
      quantity: num(r.quantity)
      cents: num(r.quantity) * Math.round(num(r.price) * 100)
  - validate:
      the quantity must be positive: r.quantity > 0
aggregates:
  by_region:
    by:
      region: r.region
    values:
      items: count
      revenue: { sum: r.cents / 100 }
      largest: { max: r.cents / 100 }
  by_product:
    by:
      product: r.product
    values:
      sold: { sum: r.quantity }
      revenue: { sum: r.cents / 100 }
sinks:
  products:
    from: by_product
    file:
      path: out
      format: csv
schedule:
  every: 30s
tests:
  - name: totals by region and by product, to the cent
    input: |
      <orders>
        <order id="1" region="north">
          <item product="bolt"><quantity>1</quantity><price>0.10</price></item>
          <item product="bolt"><quantity>2</quantity><price>0.10</price></item>
          <item product="nut"><quantity>0</quantity><price>0.05</price></item>
        </order>
      </orders>
    expect:
      by_region: [{ region: north, items: 2, revenue: 0.3, largest: 0.2 }]
      products: [{ product: bolt, sold: 3, revenue: 0.3 }]
      rejected: 1
