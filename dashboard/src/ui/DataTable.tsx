import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import styles from "./ui.module.css";

export interface Column<Item> {
  title: string;
  cell(item: Item): ReactNode;
  /** Numbers and buttons go to the right. */
  right?: boolean;
  /** Left out on a phone. */
  minor?: boolean;
}

interface Props<Item> {
  label: string;
  items: Item[];
  keyOf(item: Item): string | number;
  columns: (Column<Item> | false | undefined)[];
}

/** Of plain elements: a report has hundreds of cells, and as Mantine components they are slow to render. */
export function DataTable<Item>({ label, items, keyOf, columns }: Props<Item>) {
  const shown = columns
    .filter((column) => !!column)
    .map(({ title, cell, right, minor }, at) => ({
      key: `${at} ${title}`,
      title,
      cell,
      className: [right && styles.number, minor && styles.minor].filter(Boolean).join(" "),
    }));
  if (items.length === 0)
    return (
      <Text size="sm" c="dimmed" p="xs">
        There are none.
      </Text>
    );
  return (
    <div className={styles.table}>
      <table aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ key, title, className }) => (
              <th key={key} scope="col" className={className}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {shown.map(({ key, cell, className }) => (
                <td key={key} className={className}>
                  {cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
