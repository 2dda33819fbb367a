import java.sql.*;

/** Given a URL and a password, prints whether the server sees the connection as encrypted. */
public class Encrypted {
  public static void main(String[] args) throws SQLException {
    try (Connection db = DriverManager.getConnection(args[0], "postgres", args[1])) {
      ResultSet row = db.createStatement().executeQuery("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
      row.next();
      System.out.println(row.getBoolean(1));
    }
  }
}
