// Times messages to the last byte of their reply. It steps over the reply's messages and converts no value.
import { crc32 } from 'node:zlib';
import { serialize } from 'pg-protocol';

const READY_FOR_QUERY = 0x5a;
const ERROR = 0x45;
/** These are DataRow and CopyData. */
const ROW_TYPES = [0x44, 0x64];

export async function timedConnection(server) {
  const client = await server.connect();
  const socket = client.connection.stream;
  socket.removeAllListeners('data');

  let waiting;
  /** While this is a number, rows are read whole and their checksums are added to it. */
  let checksum;
  let rest = Buffer.alloc(0);
  /** Where the next message starts, counted from the next chunk. */
  let at = 0;
  socket.on('data', (chunk) => {
    const data = rest.length > 0 ? Buffer.concat([rest, chunk]) : chunk;
    while (at + 5 <= data.length) {
      const end = at + 1 + data.readInt32BE(at + 1);
      const isRow = ROW_TYPES.includes(data[at]);
      if (end > data.length && (!isRow || checksum !== undefined)) break;
      if (isRow && checksum !== undefined) checksum += crc32(data.subarray(at, end));
      if (data[at] === ERROR) waiting.reject(new Error(data.toString('utf8', at + 5, end).replaceAll('\0', ' ')));
      if (data[at] === READY_FOR_QUERY) waiting.resolve(performance.now());
      at = end;
    }
    rest = data.subarray(at);
    at = Math.max(0, at - data.length);
  });
  socket.on('close', () => waiting?.reject(new Error('the server closed the connection')));

  /** Gives the milliseconds until ReadyForQuery. */
  async function exchange(messages) {
    const finished = new Promise((resolve, reject) => (waiting = { resolve, reject }));
    const start = performance.now();
    socket.write(messages);
    return (await finished) - start;
  }

  return {
    exchange,
    time: (sql) => exchange(serialize.query(sql)),
    /** Gives a checksum of the rows that arrive during `work`, whatever their order. */
    async digest(work) {
      checksum = 0;
      await work();
      const total = checksum;
      checksum = undefined;
      return `#${total}`;
    },
    close: () => client.end(),
  };
}
