package bench.tuned;

import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.TimeZone;
import java.util.stream.LongStream;
import javax.sql.DataSource;
import org.apache.camel.component.sql.RowMapperFactory;
import org.springframework.jdbc.core.RowMapper;

/** What the routes from PostgreSQL share. */
final class Database {
    static DataSource pool(int connections) {
        // The driver gives the server the JVM's zone.
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        var url = URI.create(System.getenv("BENCH_INPUT"));
        var pool = new HikariDataSource();
        // The driver streams only inside a transaction. Results stay text, whose bytes can be copied into JSON.
        pool.setJdbcUrl("jdbc:postgresql://%s:%d%s?binaryTransfer=false".formatted(url.getHost(), url.getPort(), url.getPath()));
        pool.setUsername(url.getUserInfo());
        pool.setAutoCommit(false);
        pool.setMaximumPoolSize(connections);
        return pool;
    }

    /** Cuts the keys between a row's two numbers into ranges. It knows that they have no gaps. */
    static List<Map<String, Long>> ranges(ResultSet bounds, int size) throws SQLException {
        long last = bounds.getLong(2);
        return LongStream.iterate(bounds.getLong(1), first -> first <= last, first -> first + size)
                .mapToObj(first -> Map.of("first", first, "last", first + size - 1))
                .toList();
    }

    /** Stands in for Camel's mapper, which makes a map of each row. */
    record Mapper(RowMapper<?> newColumnRowMapper) implements RowMapperFactory {
        @Override
        public RowMapper<?> newBeanRowMapper(Class<?> unused) {
            return newColumnRowMapper;
        }
    }
}
