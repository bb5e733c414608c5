# Counts motifs in random text.
use strict;
use warnings;

srand 1;
for my $round (1 .. 30) {
    my $text = join "", map { (qw(a c g t))[rand 4] } 1 .. 200_000;
    my %count;
    $count{$1}++ while $text =~ /(?=(.{6}))/g;
    my ($best) = sort { $count{$b} <=> $count{$a} || $a cmp $b } keys %count;
    print "$round $best $count{$best}\n";
}
