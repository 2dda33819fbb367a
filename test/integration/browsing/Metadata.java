import java.lang.reflect.*;
import java.sql.*;
import java.util.*;

/** Prints what every method of pgJDBC's DatabaseMetaData says of the sample schema. */
public class Metadata {
  static final String[][] TABLES = {
    {"public", "readings"}, {"plant", "every_type"}, {"plant", "daily"}, {"Sales Team", "Order \"Lines\""}
  };
  /** These describe the server's build, or list all that is built in. */
  static final Set<String> UNCOMPARED = Set.of(
      "getConnection", "getURL", "getDatabaseProductVersion", "getDatabaseMinorVersion", "getSchemas", "getTypeInfo");

  static void print(String label, Object value) throws SQLException {
    System.out.println(label + (value instanceof ResultSet ? "" : " " + value));
    if (!(value instanceof ResultSet rows)) return;
    while (rows.next()) System.out.println("  " + fields(rows));
  }

  static List<String> fields(ResultSet row) throws SQLException {
    List<String> fields = new ArrayList<>();
    for (int at = 1; at <= row.getMetaData().getColumnCount(); at++) fields.add(row.getString(at));
    return fields;
  }

  /** Calls the methods that take no arguments or, given a column, those that take only that. */
  static void callAll(Class<?> api, Object target, Object... column) throws Exception {
    Method[] methods = api.getDeclaredMethods();
    Arrays.sort(methods, Comparator.comparing(Method::getName));
    for (Method method : methods) {
      if (method.getParameterCount() != column.length || UNCOMPARED.contains(method.getName())) continue;
      try {
        print(method.getName(), method.invoke(target, column));
      } catch (InvocationTargetException failure) {
        if (!(failure.getCause() instanceof SQLFeatureNotSupportedException)) throw failure;
      }
    }
  }

  static void describeSchema(DatabaseMetaData meta, String schema) throws SQLException {
    print("schemas", meta.getSchemas(null, schema));
    print("tables", meta.getTables(null, schema, "%", null));
    print("table privileges", meta.getTablePrivileges(null, schema, "%"));
    print("functions", meta.getFunctions(null, schema, "%"));
    print("function columns", meta.getFunctionColumns(null, schema, "%", "%"));
    print("procedures", meta.getProcedures(null, schema, "%"));
    print("procedure columns", meta.getProcedureColumns(null, schema, "%", "%"));
    print("user types", meta.getUDTs(null, schema, "%", null));
  }

  static void describeTable(Connection db, String schema, String table) throws Exception {
    DatabaseMetaData meta = db.getMetaData();
    print("columns", meta.getColumns(null, schema, table, "%"));
    print("column privileges", meta.getColumnPrivileges(null, schema, table, "%"));
    print("primary key", meta.getPrimaryKeys(null, schema, table));
    print("row identifier", meta.getBestRowIdentifier(null, schema, table, 0, true));
    print("version columns", meta.getVersionColumns(null, schema, table));
    print("imported keys", meta.getImportedKeys(null, schema, table));
    print("exported keys", meta.getExportedKeys(null, schema, table));
    print("cross references", meta.getCrossReference(null, schema, table, null, "public", "readings"));
    // Columns 11 and 12 are estimates of size.
    for (ResultSet keys = meta.getIndexInfo(null, schema, table, false, true); keys.next(); )
      print("index", fields(keys).subList(0, 10) + " " + keys.getString("FILTER_CONDITION"));

    Statement statement = db.createStatement();
    String name = "\"" + schema + "\".\"" + table.replace("\"", "\"\"") + "\"";
    ResultSet rows = statement.executeQuery("SELECT * FROM " + name + " ORDER BY 1, 2 LIMIT 2");
    for (int at = 1; at <= rows.getMetaData().getColumnCount(); at++)
      callAll(ResultSetMetaData.class, rows.getMetaData(), at);
    print("rows", rows);
  }

  public static void main(String[] args) throws Exception {
    Map<String, String> env = System.getenv();
    String url = "jdbc:postgresql://%s:%s/%s".formatted(env.get("PGHOST"), env.get("PGPORT"), env.get("PGDATABASE"));
    try (Connection db = DriverManager.getConnection(url, env.get("PGUSER"), env.get("PGPASSWORD"))) {
      DatabaseMetaData meta = db.getMetaData();
      callAll(DatabaseMetaData.class, meta);
      SortedSet<String> types = new TreeSet<>();
      for (ResultSet type = meta.getTypeInfo(); type.next(); )
        if (type.getInt("DATA_TYPE") != Types.OTHER && type.getInt("DATA_TYPE") != Types.ARRAY)
          types.add(fields(type).toString());
      types.removeIf(type -> !type.matches("\\[(bool|bytea|int.|float.|numeric|text|varchar|date|timestamp(tz)?),.*"));
      print("types", types);
      for (String schema : List.of("public", "plant", "Sales Team")) describeSchema(meta, schema);
      for (String[] table : TABLES) describeTable(db, table[0], table[1]);
    }
  }
}
