// `npm run build` generates this file from kernels/.
export interface KernelExports {
  addDigits(
    cells: number,
    values: number,
    nulls: number,
    count: number,
    low: number,
    size: number,
    weight: number,
  ): void;
  addI64(left: number, right: number, count: number): number;
  allFinite(results: number, counts: number, runs: number): number;
  bucket(times: number, count: number, width: bigint, origin: bigint): number;
  codeFloats(
    values: number,
    nulls: number,
    rows: number,
    slots: number,
    dictionary: number,
    size: number,
    out: number,
  ): number;
  codeWords(
    values: number,
    count: number,
    slots: number,
    slotBits: number,
    most: number,
    entries: number,
    codes: number,
  ): number;
  collectFlagged(flags: number, count: number, most: number, out: number): number;
  countBytes(text: number, length: number, wanted: number): number;
  countCharacters(offsets: number, data: number, count: number, out: number): void;
  countGroups(groups: number, count: number, _values: number, nulls: number, counts: number): number;
  countRuns(nulls: number, bounds: number, runs: number, counts: number): void;
  deviationNarrowRuns(
    steps: number,
    base: number,
    sums: number,
    counts: number,
    bounds: number,
    runs: number,
    out: number,
  ): void;
  deviationRuns(
    values: number,
    nulls: number,
    sums: number,
    counts: number,
    bounds: number,
    runs: number,
    out: number,
  ): void;
  divideI64(left: number, right: number, count: number): number;
  dropNulls(values: number, size: number, nulls: number, rows: number): number;
  expandCodes(
    codes: number,
    nulls: number,
    rows: number,
    dictionary: number,
    stepOf: number,
    values: number,
    steps: number,
  ): void;
  extremeNarrowRuns(steps: number, flip: number, bounds: number, runs: number, out: number): void;
  fillNulls(values: number, nulls: number, bounds: number, runs: number, filler: number): void;
  firstRows(ids: number, next: number, size: number, out: number): void;
  frameRows(columns: number, end: number, width: number, count: number, out: number): number;
  gatherValues(source: number, size: number, rows: number, count: number, out: number): void;
  groupKeys(
    from: number,
    first: number,
    end: number,
    shared: number,
    places: number,
    cursors: number,
    to: number,
  ): void;
  hashKeys(words: number, stride: number, count: number, seed: number, out: number): void;
  hashTexts(offsets: number, data: number, count: number, out: number, seed: number): void;
  isPlain(text: number, length: number, quote: number): number;
  joinFields(text: number, slots: number, rows: number, offsets: number, data: number): number;
  joinStreams(source: number, size: number, count: number, out: number): void;
  listSmallCells(steps: number, rows: number, count: number, base: number, out: number, stride: number): void;
  lookUpCodes(codes: number, count: number, entries: number, size: number, out: number): void;
  lowerLetters(start: number, end: number): void;
  markChanges(values: number, count: number, shift: number, flags: number): void;
  matchParts(offsets: number, data: number, count: number, out: number, parts: number, partCount: number): void;
  maxI32Groups(groups: number, count: number, values: number, nulls: number, counts: number, bests: number): number;
  maxI64Groups(groups: number, count: number, values: number, nulls: number, counts: number, bests: number): number;
  maxRuns(values: number, bounds: number, runs: number, out: number): void;
  minI32Groups(groups: number, count: number, values: number, nulls: number, counts: number, bests: number): number;
  minI64Groups(groups: number, count: number, values: number, nulls: number, counts: number, bests: number): number;
  minRuns(values: number, bounds: number, runs: number, out: number): void;
  moduloI64(left: number, right: number, count: number): number;
  multiplyI64(left: number, right: number, count: number): number;
  narrowFloats(floats: number, count: number, out: number): number;
  narrowLongs(longs: number, count: number, out: number): number;
  packDeltas(values: number, size: number, count: number, out: number): number;
  packRuns(codes: number, count: number, width: number, out: number): number;
  packTexts(offsets: number, data: number, nulls: number, rows: number, out: number): number;
  placeColumn(
    words: number,
    width: number,
    nulls: number,
    count: number,
    out: number,
    stride: number,
    flags: number,
    bit: number,
  ): void;
  printFloats(values: number, count: number, single: number, offsets: number, data: number): number;
  printIntegers(values: number, count: number, shift: number, offsets: number, data: number): number;
  printTimestamps(values: number, count: number, zones: number, offsets: number, data: number): number;
  probeKeys(
    hashes: number,
    count: number,
    ids: number,
    slots: number,
    mask: number,
    held: number,
    size: number,
    insert: number,
    words: number,
    keys: number,
    stride: number,
  ): number;
  probeTexts(
    hashes: number,
    count: number,
    ids: number,
    slots: number,
    mask: number,
    heldHashes: number,
    size: number,
    insert: number,
    offsets: number,
    data: number,
    heldOffsets: number,
    held: number,
  ): number;
  raiseNullSteps(steps: number, nulls: number, from: number, to: number): void;
  selectBytes(values: number, count: number, low: number, high: number, outside: number, out: number): number;
  selectF64(values: number, count: number, low: number, high: number, outside: number, out: number): number;
  selectFlags(flags: number, wanted: number, nulls: number, count: number, out: number): number;
  selectI32(values: number, count: number, low: number, high: number, outside: number, out: number): number;
  selectI64(values: number, count: number, low: bigint, high: bigint, outside: number, out: number): number;
  setPowersOfTen(address: number): void;
  sharedKeyBits(keys: number, first: number, end: number, shared: number): number;
  sortGroup(from: number, first: number, end: number, shared: number, to: number, words: number, scratch: number): void;
  spanOf(values: number, count: number, out: number): void;
  splitLines(
    text: number,
    length: number,
    rows: number,
    columns: number,
    width: number,
    syntax: number,
    stops: number,
    strip: number,
  ): number;
  spreadValues(values: number, size: number, nulls: number, rows: number, count: number): void;
  subtractI64(left: number, right: number, count: number): number;
  sumF64Groups(groups: number, count: number, values: number, nulls: number, counts: number, sums: number): number;
  sumI32(values: number, count: number, out: number): void;
  sumI32Groups(groups: number, count: number, values: number, nulls: number, counts: number, sums: number): number;
  sumI64(values: number, count: number, out: number): void;
  sumI64Groups(groups: number, count: number, values: number, nulls: number, counts: number, sums: number): number;
  sumNarrowRuns(steps: number, counts: number, bounds: number, runs: number, out: number): void;
  sumRuns(values: number, bounds: number, runs: number, out: number): void;
  takeCodes(
    codes: number,
    dictionary: number,
    rows: number,
    length: number,
    renumbered: number,
    out: number,
    nulls: number,
    used: number,
    taken: number,
  ): void;
  translateCodes(codes: number, nulls: number, rows: number, table: number, out: number): void;
  unknownCells(cells: number, count: number, known: number, unknown: number, out: number): number;
  unpackCodes(source: number, count: number, out: number): void;
  unpackDeltas(source: number, size: number, out: number): void;
  unpackFlags(bits: number, count: number, flip: number, out: number): void;
  unpackLevels(levels: number, rows: number, nulls: number): number;
  unpackTexts(source: number, nulls: number, rows: number, offsets: number, out: number): void;
  widenFlags(flags: number, count: number, out: number): void;
}
