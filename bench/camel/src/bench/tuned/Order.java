package bench.tuned;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.SerializedString;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;

/** A row of {@code orders}, kept as the server's text. No number, date or JSON value is parsed to be printed again. */
record Order(byte[][] cells) {
    private enum Kind { TEXT, JSON, BOOLEAN, TIMESTAMP, WORDS }

    private record Column(SerializedString name, Kind kind) {
        Column(String name, Kind kind) {
            this(new SerializedString(name), kind);
        }
    }

    private static final Column[] COLUMNS = {
        new Column("id", Kind.JSON), new Column("reference", Kind.TEXT), new Column("customer_id", Kind.JSON),
        new Column("email", Kind.TEXT), new Column("status", Kind.TEXT), new Column("country", Kind.TEXT),
        new Column("items", Kind.JSON), new Column("total", Kind.JSON), new Column("weight", Kind.JSON),
        new Column("gift", Kind.BOOLEAN), new Column("placed_at", Kind.TIMESTAMP), new Column("shipped_on", Kind.TEXT),
        new Column("tags", Kind.WORDS), new Column("delivery", Kind.JSON), new Column("note", Kind.TEXT),
    };

    static Order of(ResultSet row, int number) throws SQLException {
        var cells = new byte[COLUMNS.length][];
        for (int at = 0; at < cells.length; at++) cells[at] = row.getBytes(at + 1);
        return new Order(cells);
    }

    void write(JsonGenerator json) throws IOException {
        for (int at = 0; at < cells.length; at++) {
            var cell = cells[at];
            json.writeFieldName(COLUMNS[at].name);
            if (cell == null) {
                json.writeNull();
                continue;
            }
            switch (COLUMNS[at].kind) {
                case TEXT -> json.writeUTF8String(cell, 0, cell.length);
                case JSON -> json.writeRawValue(new String(cell, UTF_8));
                case BOOLEAN -> json.writeBoolean(cell[0] == 't');
                case TIMESTAMP -> writeTimestamp(cell, json);
                case WORDS -> writeWords(cell, json);
            }
        }
    }

    /** {@code 2024-01-31 08:00:00.12+00} becomes {@code 2024-01-31T08:00:00.120Z}. None has microseconds. */
    private static void writeTimestamp(byte[] text, JsonGenerator json) throws IOException {
        int zone = text.length - "+00".length();
        int end = text[19] == '.' ? 23 : 19;
        text[10] = 'T';
        Arrays.fill(text, zone, end, (byte) '0');
        text[end] = 'Z';
        json.writeRawUTF8String(text, 0, end + 1);
    }

    /** An array such as {@code {web,coupon}}, whose elements need no quotes. */
    private static void writeWords(byte[] array, JsonGenerator json) throws IOException {
        json.writeStartArray();
        for (int start = 1, end = 1; end < array.length; end++) {
            if (array[end] != ',' && array[end] != '}') continue;
            json.writeUTF8String(array, start, end - start);
            start = end + 1;
        }
        json.writeEndArray();
    }
}
