// What release 0.1.0 was sent before its data folder was saved in `line-protocol-0.1.0`. Never change it.
const AT = 1710000000000000000n;

export const FLUSHED = [
  `power,host=a kwh=5 ${AT}\npower,host=b kwh=6 ${AT}`,
  `net,host=a rx=5 ${AT}`,
  `io,host=a busy=1 ${AT}`,
  `hit,host=a n=1 ${AT + 1n}\nhit,host=a n=2 ${AT + 2n}\nhit,host=a n=3 ${AT + 3n}`,
  `port,host=a octets=8u ${AT}`,
];

/** These are only in the log. */
export const LOGGED = [
  FLUSHED[0],
  `net,host=a tx=7 ${AT}`,
  `io,host=a,disk=sda idle=10 ${AT}\nio,host=a,disk=sdb busy=20 ${AT}`,
  FLUSHED[3],
];
