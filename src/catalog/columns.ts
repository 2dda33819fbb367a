/** For an id that is known to be among them. */
export function columnById<Column extends { readonly id: number }>(columns: readonly Column[], id: number): Column {
  return columns.find((column) => column.id === id)!;
}
