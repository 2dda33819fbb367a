/** A second SIGINT or SIGTERM finds no listener, and ends the process at once. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const stop = (signal: NodeJS.Signals): void => {
      process.off('SIGINT', stop).off('SIGTERM', stop);
      resolve(signal);
    };
    process.on('SIGINT', stop).on('SIGTERM', stop);
    // A terminal that is closed may send this twice.
    process.on('SIGHUP', stop);
  });
}
