package bench.tuned;

import bench.Event;
import bench.JobRoutes;
import bench.Loan;
import bench.LoanMapper;
import bench.Title;
import bench.Totals;
import java.io.BufferedInputStream;
import java.io.File;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.apache.camel.Exchange;
import org.apache.camel.builder.ThreadPoolProfileBuilder;
import org.apache.camel.model.SplitDefinition;
import org.apache.camel.util.concurrent.ThreadPoolRejectedPolicy;
import org.apache.solr.client.solrj.impl.HttpJdkSolrClient;
import org.springframework.jdbc.core.RowMapper;

/** Routes written for speed: streaming parsers on every core, only the needed fields, and an exchange for each batch. */
public final class TunedRoutes extends JobRoutes {
    private static final int CORES = Runtime.getRuntime().availableProcessors();
    private static final String KAFKA_TUNING = "&valueSerializer=org.apache.kafka.common.serialization.ByteArraySerializer"
            + "&producerBatchSize=524288&lingerMs=10&sendBufferBytes=1048576&recordMetadata=false&synchronous=true";

    private ZipFile archive;

    public TunedRoutes(String job) {
        super(job);
    }

    @Override
    public void configure() throws Exception {
        switch (job) {
            case "sql-files" -> orders();
            case "sql-solr" -> shop();
            default -> super.configure();
        }
    }

    @Override
    protected void catalogue(Class<? extends Title> binding, String load) {
        // The archive is saved first, since only a file lets several threads inflate its entries at once.
        from("direct:load").to(FEED + "?disableStreamCache=true").to("file:.?fileName=feed.zip")
                .removeHeaders("*")
                .process(exchange -> exchange.getMessage().setBody((archive = new ZipFile("feed.zip")).stream().toList()))
                // Twice the cores, so that some threads parse while the others wait for Solr.
                .split(body()).executorService(pool(2 * CORES, Integer.MAX_VALUE)).stopOnException()
                .process(exchange -> {
                    var entry = archive.getInputStream(exchange.getMessage().getBody(ZipEntry.class));
                    exchange.getMessage().setBody(new DocumentBatches(new BufferedInputStream(entry, 1 << 16), binding, load));
                })
                .split(body()).streaming().stopOnException()
                .to(insert());
    }

    @Override
    protected void loans() throws IOException {
        var mapper = new LoanMapper();
        splitChunks(new CsvRows(), 4, CORES)
                .process(exchange -> {
                    var lines = new JsonLines<Loan>(Fields::ofLoan);
                    for (var piece : chunk(exchange)) {
                        CsvRows.read(piece, CsvRows.header(piece), LoanMapper.COLUMNS, cells -> {
                            var loan = mapper.map(cells);
                            lines.add(loan.healthy() ? loan.state() : loan.grade(), loan);
                        });
                    }
                    exchange.getMessage().setBody(lines.messages(
                            exchange, loan -> Map.of("healthy", loan.healthy(), Exchange.FILE_NAME, loan.fileName())));
                })
                .split(body()).stopOnException()
                .choice()
                .when(header("healthy")).to(append("healthy"))
                .otherwise().to(append("troubled"));
    }

    @Override
    protected void kafka() {
        // Small chunks, since their messages stay alive until Kafka confirms them, and the collector copies them.
        splitChunks(new CsvRows(), 1, 2 * CORES)
                .process(exchange -> exchange.getMessage().setBody(KafkaBatch.of(chunk(exchange), getContext())))
                .to(KAFKA + KAFKA_TUNING);
    }

    @Override
    protected void activity() {
        splitChunks(new XmlEvents(), 4, CORES)
                .process(exchange -> {
                    var lines = new JsonLines<Event>(Fields::ofEvent);
                    for (var piece : chunk(exchange)) XmlEvents.read(piece, true, event -> lines.add(event.country(), event));
                    exchange.getMessage().setBody(lines.messages(
                            exchange, event -> Map.of("country", event.country(), Exchange.FILE_NAME, "events.jsonl")));
                })
                .split(body()).stopOnException()
                .choice()
                .when(header("country").isEqualTo("IE")).to(append("ireland"))
                .when(header("country").isEqualTo("GB")).to(append("britain"))
                .otherwise().to(append("elsewhere"));
    }

    @Override
    protected void totals() {
        splitChunks(new XmlEvents(), 4, CORES)
                .aggregationStrategy((sum, next) -> {
                    if (sum == null) return next;
                    sum.getMessage().getBody(Totals.class).merge(next.getMessage().getBody(Totals.class));
                    return sum;
                })
                .process(exchange -> {
                    var totals = new Totals();
                    for (var piece : chunk(exchange)) XmlEvents.read(piece, false, totals::add);
                    exchange.getMessage().setBody(totals);
                })
                .end()
                .process(exchange -> {
                    var lines = new JsonLines<Totals.Group>(Fields::ofGroup);
                    for (var group : exchange.getMessage().getBody(Totals.class).groups()) lines.add("all", group);
                    exchange.getMessage().setBody(lines.messages(exchange, any -> Map.of(Exchange.FILE_NAME, "totals.jsonl")));
                })
                .split(body()).stopOnException()
                .to(append("totals"));
    }

    @SuppressWarnings("unchecked")
    private void orders() {
        splitKeys(START, "orders", 20_000, 1)
                .to(stream("orders", "select * from orders where id between :#first and :#last", Order::of))
                .process(exchange -> {
                    var lines = new JsonLines<Order>(Order::write);
                    var orders = (Iterator<Order>) exchange.getMessage().getHeader("orders");
                    orders.forEachRemaining(order -> lines.add("all", order));
                    exchange.getMessage().setBody(lines.messages(exchange, any -> Map.of(Exchange.FILE_NAME, "orders.jsonl")));
                })
                .split(body()).stopOnException()
                .to(append("orders"));
    }

    private void shop() {
        splitKeys("direct:load", "product", 1000, 3)
                .to(stream("products", Shop.PRODUCTS, Shop::product))
                .to(stream("variants", Shop.VARIANTS, Shop::variant))
                .to(stream("categories", Shop.CATEGORIES, Shop::category))
                .setBody(exchange -> Shop.documents(exchange.getMessage()))
                .removeHeaders("*")
                .to(insert());
        loadAndCommit(null);
    }

    /** An exchange for each range of a table's keys, which may have so many queries open at once. */
    private SplitDefinition splitKeys(String start, String table, int size, int queries) {
        // Twice the cores, so that some threads work while the others wait for a server.
        int threads = 2 * CORES;
        bindToRegistry("database", Database.pool(threads * queries));
        return from(start)
                .to(sql("keys", "select min(id), max(id) from " + table, (row, number) -> Database.ranges(row, size)))
                .setBody(exchange -> exchange.getMessage().getBody(List.class).getFirst())
                .split(body()).executorService(pool(threads, Integer.MAX_VALUE)).stopOnException();
    }

    /** Runs a query for the range in the body, and leaves an iterator over its rows in a header. */
    private String stream(String header, String query, RowMapper<?> mapper) {
        return sql(header, query, mapper) + "&outputType=StreamList&fetchSize=5000&parametersCount=2&outputHeader=" + header;
    }

    private String sql(String name, String query, RowMapper<?> mapper) {
        bindToRegistry(name, new Database.Mapper(mapper));
        return "sql:" + query + "?dataSource=#database&rowMapperFactory=#" + name;
    }

    private String insert() {
        // With its own executor of four threads, SolrJ's client deadlocks at four requests at once.
        bindToRegistry("client", new HttpJdkSolrClient.Builder(System.getenv("SOLR_URL"))
                .withExecutor(Executors.newCachedThreadPool()).useHttp1_1(true).build());
        return solr("INSERT") + "&async=false&solrClient=#client";
    }

    @SuppressWarnings("unchecked")
    private SplitDefinition splitChunks(Chunks.Boundaries boundaries, int megabytes, int threads) {
        return fromInputFiles()
                .setBody(exchange -> new Chunks((List<File>) exchange.getMessage().getBody(), boundaries, megabytes << 20))
                .split(body()).streaming().executorService(pool(threads, threads)).stopOnException();
    }

    @SuppressWarnings("unchecked")
    private static List<Chunks.Piece> chunk(Exchange exchange) {
        return (List<Chunks.Piece>) exchange.getMessage().getBody();
    }

    /** With the queue full the splitter's thread takes a chunk itself, which bounds memory. */
    private ExecutorService pool(int threads, int queue) {
        var profile = new ThreadPoolProfileBuilder("split").poolSize(threads).maxPoolSize(threads).maxQueueSize(queue)
                .rejectedPolicy(ThreadPoolRejectedPolicy.CallerRuns).build();
        return getContext().getExecutorServiceManager().newThreadPool(this, "split", profile);
    }
}
