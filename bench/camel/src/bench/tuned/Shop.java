package bench.tuned;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.camel.Message;
import org.apache.solr.common.SolrInputDocument;

/** Joins a range of products with their variants and categories, which come from one query each. */
final class Shop {
    static final String PRODUCTS = "select id, name, plot, studio, rating, minutes, released, on_sale from product"
            + " where id between :#first and :#last";
    static final String VARIANTS = "select product_id, sku, format, price, stock from variant"
            + " where product_id between :#first and :#last order by sku";
    static final String CATEGORIES = "select product_id, name from product_category join category on id = category_id"
            + " where product_id between :#first and :#last order by id";

    record Variant(String product, String sku, String format, double price, long stock) {}

    record Category(String product, String name) {}

    static SolrInputDocument product(ResultSet row, int number) throws SQLException {
        var document = new SolrInputDocument();
        document.setField("id", row.getString(1));
        document.setField("name", row.getString(2));
        document.setField("plot", row.getString(3));
        document.setField("studio", row.getString(4));
        if (row.getString(5) instanceof String rating) document.setField("rating", rating);
        document.setField("minutes", row.getLong(6));
        document.setField("released", row.getString(7) + "T00:00:00Z");
        document.setField("onSale", row.getBoolean(8));
        document.setField("stock", 0L);
        return document;
    }

    static Variant variant(ResultSet row, int number) throws SQLException {
        return new Variant(row.getString(1), row.getString(2), row.getString(3), row.getDouble(4), row.getLong(5));
    }

    static Category category(ResultSet row, int number) throws SQLException {
        return new Category(row.getString(1), row.getString(2));
    }

    /** The three results are in the message's headers. */
    @SuppressWarnings("unchecked")
    static List<SolrInputDocument> documents(Message results) {
        Map<Object, SolrInputDocument> documents = new LinkedHashMap<>();
        ((Iterator<SolrInputDocument>) results.getHeader("products"))
                .forEachRemaining(document -> documents.put(document.getFieldValue("id"), document));
        ((Iterator<Variant>) results.getHeader("variants")).forEachRemaining(variant -> {
            var document = documents.get(variant.product);
            document.addField("skus", variant.sku);
            document.addField("formats", variant.format);
            document.setField("stock", (Long) document.getFieldValue("stock") + variant.stock);
            if (!(document.getFieldValue("price") instanceof Double least) || variant.price < least) {
                document.setField("price", variant.price);
            }
        });
        ((Iterator<Category>) results.getHeader("categories"))
                .forEachRemaining(category -> documents.get(category.product).addField("category", category.name));
        return List.copyOf(documents.values());
    }
}
