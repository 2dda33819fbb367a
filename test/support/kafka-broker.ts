// A broker whose logs, leaders and topic ids a test sets, for what librdkafka's mock cannot show. Nothing produces to it.
import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import net from 'node:net';
import { Decoder } from 'kafka-ts/dist/utils/decoder.js';
import { Encoder } from 'kafka-ts/dist/utils/encoder.js';
import { recordBatch } from './kafka-batches.ts';
import { onFrames } from './kafka-gate.ts';

const [FETCH, LIST_OFFSETS, METADATA, HANDSHAKE, API_VERSIONS, AUTHENTICATE] = [1, 2, 3, 17, 18, 36];
const ERRORS = { outOfRange: 1, unknownTopic: 3, noLeader: 5, notLeader: 6, wrongPassword: 58, unknownId: 100 };
const NO_ID = '0'.repeat(32);

/** The two encodings of lists, text and bytes. The compact one ends each structure with tags. */
function dialect(compact) {
  const tags = (coder) => (compact ? (coder.writeTagBuffer?.() ?? (coder.readTagBuffer(), coder)) : coder);
  const kind = compact ? 'Compact' : '';
  return {
    tags,
    readList: (input, read) => input[`read${kind}Array`](() => [read(), tags(input)][0]),
    readText: (input) => input[`read${kind}String`](),
    list: (out, items, write) => out[`write${kind}Array`](items, (to, item) => (write(to, item), tags(to))),
    numbers: (out, items) => out[`write${kind}Array`](items, (to, item) => to.writeInt32(item)),
    text: (out, text) => out[`write${kind}String`](text),
    bytes: (out, bytes) => out[`write${kind}Bytes`](bytes),
  };
}

/** The broker's side of SCRAM-SHA-512. It answers undefined to a wrong name or password. */
function scramServer({ user, password }) {
  const hmac = (key, text) => createHmac('sha512', key).update(text).digest();
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(password, salt, 4096, 64, 'sha512');
  let transcript;
  return (message) => {
    if (!transcript) {
      const [, name, nonce] = /^n,,n=([^,]*),r=(.*)/.exec(message);
      const challenge = `r=${nonce}more,s=${salt.toString('base64')},i=4096`;
      transcript = `${message.slice(3)},${challenge}`;
      return name.replaceAll('=2C', ',').replaceAll('=3D', '=') === user ? challenge : undefined;
    }
    const [final, proof] = message.split(',p=');
    const clientKey = hmac(salted, 'Client Key');
    const signature = hmac(createHash('sha512').update(clientKey).digest(), `${transcript},${final}`);
    if (!Buffer.from(proof, 'base64').equals(clientKey.map((byte, at) => byte ^ signature[at]))) return undefined;
    return `v=${hmac(hmac(salted, 'Server Key'), `${transcript},${final}`).toString('base64')}`;
  };
}

class Partition {
  leader = 0;
  end = 0;
  batches = [];
  aborted = [];

  constructor(private readonly changes) {}

  /** `build` is given the first offset. */
  appendBytes(span, build) {
    this.batches.push({ bytes: build(this.end), end: (this.end += span) });
    this.changes.emit('change');
  }

  appendRecords(records, options = {}) {
    this.appendBytes(options.span ?? records.length, (first) => recordBatch(first, records, options));
  }

  append(values, options = {}) {
    this.appendRecords(
      values.map((value) => ({ value })),
      options,
    );
  }

  /** As a real broker does, it sends the first batch whole and cuts the rest at the limit. */
  read(offset, limit) {
    const batches = this.batches.filter(({ end }) => end > offset).map(({ bytes }) => bytes);
    return Buffer.concat(batches).subarray(0, Math.max(limit, batches[0]?.length ?? 0));
  }
}

/** With `ids` it speaks as Kafka 3.1 does, and otherwise as 0.11. A node in `silent` answers nothing. */
export async function startBroker({ ids = true, nodes = 1, login = undefined } = {}) {
  const topics = new Map();
  const changes = new EventEmitter().setMaxListeners(0);
  const [sockets, silent] = [new Set(), new Set()];
  const { tags, readList, readText, list, numbers, text, bytes } = dialect(ids);
  const versions = [
    [FETCH, ids ? 13 : 4, ids ? 13 : 4],
    [LIST_OFFSETS, 2, 2],
    [METADATA, ids ? 12 : 1, ids ? 12 : 1],
    [HANDSHAKE, 1, 1],
    [API_VERSIONS, 0, 2],
    [AUTHENTICATE, 0, 0],
  ];

  function metadata(input, out) {
    const names = readList(input, () => (ids && input.readUUID(), readText(input)));
    if (ids) out.writeInt32(0);
    list(out, [...ports.entries()], (to, [node, port]) =>
      text(text(to.writeInt32(node), '127.0.0.1').writeInt32(port), null),
    );
    (ids ? text(out, 'cluster') : out).writeInt32(0);
    list(out, names, (to, name) => {
      const topic = topics.get(name);
      text(to.writeInt16(topic ? 0 : ERRORS.unknownTopic), name);
      (ids ? to.writeUUID(topic?.id ?? NO_ID) : to).writeBoolean(false);
      list(to, [...(topic?.partitions.entries() ?? [])], (part, [at, { leader }]) => {
        part
          .writeInt16(leader < 0 ? ERRORS.noLeader : 0)
          .writeInt32(at)
          .writeInt32(leader);
        if (ids) numbers(part.writeInt32(0), []);
        numbers(numbers(part, []), []);
      });
      if (ids) to.writeInt32(0);
    });
    return tags(out);
  }

  function listOffsets(input, out) {
    input.read(5);
    const [[name, wanted]] = input.readArray(() => [
      input.readString(),
      input.readArray(() => [input.readInt32(), input.readInt64()]),
    ]);
    return out
      .writeInt32(0)
      .writeInt32(1)
      .writeString(name)
      .writeArray(wanted, (to, [at, which]) => {
        const partition = topics.get(name)?.partitions[at];
        const offset = which === -1n ? (partition?.end ?? 0) : 0;
        return to
          .writeInt32(at)
          .writeInt16(partition ? 0 : ERRORS.unknownTopic)
          .writeInt64(0n)
          .writeInt64(BigInt(offset));
      });
  }

  async function fetch(input, out, node) {
    const [, waitMs] = [input.readInt32(), input.readInt32(), input.read(ids ? 17 : 9)];
    const readPartition = () => {
      const [at, , offset] = [input.readInt32(), input.read(ids ? 4 : 0), Number(input.readInt64())];
      return { at, offset, limit: (input.read(ids ? 12 : 0), input.readInt32()) };
    };
    const [[name, wanted]] = readList(input, () => [
      ids ? input.readUUID() : readText(input),
      readList(input, readPartition),
    ]);
    const look = () =>
      wanted.map(({ at, offset, limit }) => {
        const partition = (ids ? [...topics.values()].find(({ id }) => id === name) : topics.get(name))?.partitions[at];
        if (!partition) return { at, error: ids ? ERRORS.unknownId : ERRORS.unknownTopic };
        if (partition.leader !== node) return { at, error: ERRORS.notLeader };
        if (offset > partition.end) return { at, error: ERRORS.outOfRange };
        return { at, ...partition, records: partition.read(offset, limit) };
      });
    if (look().every(({ records }) => records?.length === 0))
      await once(changes, 'change', { signal: AbortSignal.timeout(waitMs) }).catch(() => {});
    out.writeInt32(0);
    if (ids) out.writeInt16(0).writeInt32(0);
    list(out, [name], (to) =>
      list(ids ? to.writeUUID(name) : text(to, name), look(), (part, found) => {
        const { at, error = 0, end = -1, aborted = [], records = Buffer.alloc(0) } = found;
        part.writeInt32(at).writeInt16(error).writeInt64(BigInt(end)).writeInt64(BigInt(end));
        if (ids) part.writeInt64(0n);
        list(part, aborted, (item, [producer, first]) => item.writeInt64(BigInt(producer)).writeInt64(BigInt(first)));
        bytes(ids ? part.writeInt32(-1) : part, records);
      }),
    );
    return tags(out);
  }

  function serve(socket, node) {
    const scram = login && scramServer(login);
    let loggedIn = !login;
    sockets.add(socket.on('error', () => {}));
    onFrames(socket, async (request) => {
      if (silent.has(node)) return;
      const input = new Decoder(request);
      const [key, version, id] = [input.readInt16(), input.readInt16(), input.readInt32(), input.readString()];
      const out = new Encoder().writeInt32(id);
      if (key === API_VERSIONS) {
        out.writeInt16(0).writeArray(versions, (to, range) => range.reduce((_, value) => to.writeInt16(value), to));
        if (version > 0) out.writeInt32(0);
      } else if (key === HANDSHAKE) out.writeInt16(0).writeInt32(1).writeString('SCRAM-SHA-512');
      else if (key === AUTHENTICATE) {
        const answer = scram(String(input.readBytes()));
        loggedIn = answer?.startsWith('v=');
        out
          .writeInt16(answer ? 0 : ERRORS.wrongPassword)
          .writeString(null)
          .writeBytes(Buffer.from(answer ?? ''));
      } else if (!loggedIn) return socket.destroy();
      else if (key === LIST_OFFSETS) listOffsets(input, out);
      else await (key === METADATA ? metadata : fetch)(tags(input), tags(out), node);
      socket.write(new Encoder().writeBytes(out.value()).value());
    });
  }

  const servers = Array.from({ length: nodes }, (_, node) => net.createServer((socket) => serve(socket, node)));
  await Promise.all(servers.map((server) => once(server.listen(0, '127.0.0.1'), 'listening')));
  const ports = servers.map((server) => server.address().port);
  return {
    ports,
    silent,
    url: `kafka://127.0.0.1:${ports[0]}`,
    /** It replaces any topic of that name. Returns its partitions. */
    createTopic(name, count = 1) {
      const partitions = Array.from({ length: count }, () => new Partition(changes));
      topics.set(name, { id: randomBytes(16).toString('hex'), partitions });
      return partitions;
    },
    stop() {
      for (const socket of sockets) socket.destroy();
      for (const server of servers) server.close();
    },
  };
}
