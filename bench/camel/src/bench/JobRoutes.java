package bench;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.model.RouteDefinition;

/** What the plain and the tuned routes share: the list of jobs and their endpoints. Each job begins at {@link #START}. */
public abstract class JobRoutes extends RouteBuilder {
    public static final String START = "direct:start";
    protected static final String FEED = "{{env:BENCH_INPUT}}";
    protected static final String KAFKA = "kafka:{{env:BENCH_TOPIC}}?brokers={{env:BENCH_BROKERS}}";

    protected final String job;

    protected JobRoutes(String job) {
        this.job = job;
    }

    /** Loads the feed's products. {@code load}, unless null, is stamped on each document. */
    protected abstract void catalogue(Class<? extends Title> binding, String load);

    protected abstract void loans() throws IOException;

    protected abstract void activity() throws Exception;

    protected abstract void totals() throws Exception;

    protected abstract void kafka();

    @Override
    public void configure() throws Exception {
        switch (job) {
            case "catalogue-2" -> index(Title.class, null);
            case "catalogue-13" -> index(Product.class, null);
            case "sync" -> index(Product.class, UUID.randomUUID().toString());
            case "loans" -> loans();
            case "activity" -> activity();
            case "totals" -> totals();
            case "kafka" -> kafka();
            default -> throw new IllegalArgumentException("No job is named " + job);
        }
    }

    /** Camel's way to drop what left the feed: reload it all with a stamp, and delete what lacks the stamp. */
    private void index(Class<? extends Title> binding, String load) {
        catalogue(binding, load);
        loadAndCommit(load);
    }

    /** Runs the route at {@code direct:load}, which sends documents to Solr. */
    protected void loadAndCommit(String load) {
        var route = from(START).to("direct:load").removeHeaders("*");
        if (load != null) {
            route.setBody(constant("*:* -load_s:\"" + load + "\"")).to(solr("DELETE") + "&deleteByQuery=true");
        }
        route.setBody(constant(null)).setHeader("SolrParam.commit", constant("true")).to(solr("INSERT"));
    }

    protected static String solr(String operation) {
        return "solr://" + URI.create(System.getenv("SOLR_URL")).getAuthority()
                + "?collection={{env:BENCH_COLLECTION}}&operation=" + operation;
    }

    /** Appends to the file that the message's {@code CamelFileName} names, below this folder of the output. */
    protected static String append(String folder) {
        return "file:out/" + folder + "?fileExist=Append";
    }

    /** Starts a job with the list of its input files as the body. */
    protected RouteDefinition fromInputFiles() {
        return from(START).process(exchange -> exchange.getMessage().setBody(inputFiles()));
    }

    private static List<File> inputFiles() throws IOException {
        try (var paths = Files.walk(Path.of(System.getenv("BENCH_INPUT")))) {
            return paths.map(Path::toFile).filter(File::isFile).sorted().toList();
        }
    }
}
