# A program in another language as a detector. It calls every loud stretch LABEL.
#   --detector 'command:perl energy.pl {audio} {output} LABEL'
use strict;
use warnings;
use List::Util qw(sum);

my ($audio, $output, $label) = @ARGV;
open my $in, '<:raw', $audio or die "$audio: $!";
read $in, my $header, 44;    # mono, 16 bits
my $hop = int(unpack('x24 V', $header) / 20);
my $seconds = $hop / unpack('x24 V', $header);

my @power;
while (read $in, my $frame, 2 * $hop) {
    push @power, sum(map { $_ * $_ } unpack 's<*', $frame);
}
my $median = (sort { $a <=> $b } @power)[@power / 2];
my $loud = join '', map { $_ > 1.5 * $median ? 1 : 0 } @power;

open my $out, '>', $output or die "$output: $!";
printf $out "%.3f\t%.3f\t%s\n", $-[0] * $seconds, $+[0] * $seconds, $label while $loud =~ /1{3,}/g;
