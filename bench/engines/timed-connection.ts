// Times a simple query to the last byte of its reply. It steps over messages and converts no value.
const READY_FOR_QUERY = 0x5a;
const ERROR = 0x45;
const DATA_ROW = 0x44;

function queryMessage(sql) {
  const message = Buffer.from(`Q....${sql}\0`);
  message.writeInt32BE(message.length - 1, 1);
  return message;
}

export async function timedConnection(server) {
  const client = await server.connect();
  const socket = client.connection.stream;
  socket.removeAllListeners('data');

  let waiting;
  let rest = Buffer.alloc(0);
  /** Where the next message starts, counted from the next chunk. */
  let at = 0;
  socket.on('data', (chunk) => {
    const data = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    while (at + 5 <= data.length) {
      const end = at + 1 + data.readInt32BE(at + 1);
      if (end > data.length && data[at] !== DATA_ROW) break;
      if (data[at] === ERROR) waiting.reject(new Error(data.toString('utf8', at + 5, end).replaceAll('\0', ' ')));
      if (data[at] === READY_FOR_QUERY) waiting.resolve(performance.now());
      at = end;
    }
    rest = data.subarray(at);
    at = Math.max(0, at - data.length);
  });
  socket.on('close', () => waiting?.reject(new Error('the server closed the connection')));

  return {
    /** Milliseconds. */
    async time(sql) {
      const message = queryMessage(sql);
      const finished = new Promise((resolve, reject) => (waiting = { resolve, reject }));
      const start = performance.now();
      socket.write(message);
      return (await finished) - start;
    },
    close: () => client.end(),
  };
}
