/** At an ordinary exit Node restores the terminal's settings, and aborts if the terminal is gone. */
function endByHangUp(): void {
  process.removeAllListeners('SIGHUP').kill(process.pid, 'SIGHUP');
}

/** A second SIGINT or SIGTERM finds no listener, and ends the process at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const stop = (signal: NodeJS.Signals): void => {
      process.off('SIGINT', stop).off('SIGTERM', stop);
      resolve(signal);
    };
    process.on('SIGINT', stop).on('SIGTERM', stop);
    // A terminal that is closed may send this twice.
    process.on('SIGHUP', stop).once('SIGHUP', () => process.once('exit', endByHangUp));
  });
}
