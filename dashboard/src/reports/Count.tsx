import { Anchor, Text } from "@mantine/core";
import { Link } from "react-router";
import { NOTHING, number } from "../text/format";

interface Props {
  count: number;
  /** Where its vehicles are listed. */
  to: string;
  /** With none, nothing was analysed, and a count of 0 would be a lie. */
  coverage?: number;
  strong?: boolean;
}

export function Count({ count, to, coverage, strong }: Props) {
  if (count === 0) {
    return (
      <Text span inherit c="dimmed">
        {coverage === 0 ? NOTHING : 0}
      </Text>
    );
  }
  return (
    <Anchor component={Link} to={to} fw={strong ? 650 : undefined} title="Show these vehicles">
      {number(count)}
    </Anchor>
  );
}
